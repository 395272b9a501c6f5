#!lua flags=allow-oom
-- Stops the gate from taking claims. A sealed gate may catch up later; a condemned one is built again from nothing.
-- Args: phase ("sealed" or "condemned")
local gates = require("gates")

local TYPES = { "hash", "hash", "hash", "stream", "string", "hash", "hash" }

-- Whatever would stop the scripts that build the gate again must go.
for index, name in ipairs({ key.gate, key.orders, key.buyers, key.claims, key.lease, key.rates, key.line }) do
  if redis.call("TYPE", name).ok ~= TYPES[index] then
    redis.call("UNLINK", name)
  end
end
local is_readable, gate = pcall(gates.read)
if not is_readable then
  if string.find(type(gate) == "table" and gate.err or gate, "LATERFORM") then
    error(gate)
  end
  redis.call("HDEL", key.gate, "rules")
  gate = { form = FORM, phase = "condemned" }
end
gates.set_phase(gate.form, (gate.phase == "condemned" or gate.phase == "missing") and "condemned" or args.phase)
return reply("ok")
