-- Keys that end by themselves. Redis keeps that end as a time of day, so a clock that steps back would lengthen it.
local timers = {}

function timers.is_running(timer, life_ms)
  local left_ms = redis.call("PTTL", timer)
  return left_ms ~= -2 and left_ms <= life_ms
end

-- Gives false if it is running already.
function timers.start(timer, life_ms)
  return not timers.is_running(timer, life_ms) and redis.call("SET", timer, 1, "PX", life_ms) ~= false
end

return timers
