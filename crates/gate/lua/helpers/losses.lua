-- A gate counts what it puts in its other keys, so that it shows if one has lost something.
local losses = {}

function losses.are_found(gate)
  return redis.call("HLEN", key.orders) ~= gate.orders
    or redis.call("HLEN", key.buyers) ~= gate.buyers
    or redis.call("HLEN", key.line) ~= tonumber(redis.call("HGET", key.gate, "line_fields") or 0)
end

-- For a script that is about to refuse, or to say that something does not exist.
function losses.expect_none(gate)
  if losses.are_found(gate) then
    error(redis.error_reply("DAMAGED a key has lost records"))
  end
end

return losses
