local bell = {}

-- A drain that holds the lease needs no bell, and any other needs at most ten a second.
function bell.is_due(now_ms)
  local rung_ms = redis.call("EXISTS", key.lease) == 1 and now_ms or redis.call("HGET", key.gate, "rung_ms") or 0
  if math.abs(now_ms - rung_ms) < 100 then
    return false
  end
  redis.pcall("HSET", key.gate, "rung_ms", string.format("%d", now_ms))
  return true
end

return bell
