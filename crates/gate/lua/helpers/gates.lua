-- The sale's own hash. Its field `phase` reads "2:open": the form of all the sale's keys, and then the phase. Form 1
-- wrote no number. Its release leaves a later gate alone only as long as the field `rules` is there and is not JSON.
local forms = require("forms")
local gates = {}

-- A gate of a later form stops the script. One of an earlier form is condemned, since the ledger can fill it again.
function gates.read()
  -- stylua: ignore
  local fields = redis.call(
    "HMGET", key.gate, "phase", "replid", "epoch", "version", "rules", "key", "left", "pending", "held", "orders",
    "buyers", "deferred_ms"
  )
  local form, phase = FORM, "missing"
  if fields[1] then
    form, phase = string.match(fields[1], "^(%d*):?(.*)$")
    form = tonumber(form) or 1
  end
  if form > FORM then
    forms.expect(form)
  end
  local is_known = phase == "open" or phase == "loading" or phase == "sealed" or phase == "missing"
  return {
    form = form,
    phase = form == FORM and is_known and phase or "condemned",
    -- Another replication id means that Redis may have gone back in time.
    trust = (not fields[2] or fields[2] == replid) and "ok" or "foreign",
    epoch = tonumber(fields[3]) or 0,
    version = tonumber(fields[4]) or 0,
    rules = fields[1] and form == FORM and fields[5] and forms.read(fields[5]),
    token_key = fields[6] or "",
    left = tonumber(fields[7]) or 0,
    pending = tonumber(fields[8]) or 0,
    held = tonumber(fields[9]) or 0,
    orders = tonumber(fields[10]) or 0,
    buyers = tonumber(fields[11]) or 0,
    deferred_ms = tonumber(fields[12]) or 0,
  }
end

function gates.set_phase(form, phase)
  redis.call("HSET", key.gate, "phase", form .. ":" .. phase)
end

-- "ok", or why `caller` (buyer or operator) gets no answer from this gate.
function gates.verdict(gate, caller)
  if caller == "buyer" and gate.rules and gate.rules.hidden then
    return "hidden"
  end
  return gate.phase == "open" and gate.trust or "closed"
end

return gates
