#!lua flags=allow-oom
-- Starts a new epoch in a gate that was sealed or condemned. Its records stay if they are a true past of the ledger's.
-- Args: new_epoch, and the ledger's epoch and version
local gates = require("gates")

local gate = gates.read()
if (gate.phase ~= "sealed" and gate.phase ~= "condemned") or gate.epoch >= args.new_epoch then
  return reply("ok")
end

if gate.phase == "condemned" or gate.epoch ~= args.epoch or gate.version > args.version then
  redis.call("UNLINK", key.orders, key.buyers, key.claims, key.line, key.rates)
  redis.call("HDEL", key.gate, "version", "orders", "buyers", "line_fields", "left", "pending", "held", "has_entrants")
  for _, field in ipairs(redis.call("HKEYS", key.gate)) do
    if string.find(field, "^item:") or (field == "rules" and not gate.rules) then
      redis.call("HDEL", key.gate, field)
    end
  end
end
if string.find(gate.token_key, "%X") then
  redis.call("HDEL", key.gate, "key")
end
redis.call("HSET", key.gate, "epoch", args.new_epoch, "replid", replid)
gates.set_phase(FORM, "loading")
return reply("ok")
