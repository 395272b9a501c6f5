#!lua flags=allow-oom
-- Keeps the time of the oldest failure to take a payment, until the ledger has deferred the holds for it.
-- Args: age_ms of a failure, or counted_ms: the time of the one that the ledger has heard of
local clock = require("clock")

local since_ms = tonumber(redis.call("HGET", key.gate, "failing_since_ms"))
if args.counted_ms then
  if since_ms == args.counted_ms then
    redis.call("HDEL", key.gate, "failing_since_ms")
  end
elseif redis.call("EXISTS", key.gate) == 1 then
  local failed_ms = clock.now_ms() - args.age_ms
  redis.call("HSET", key.gate, "failing_since_ms", math.min(since_ms or failed_ms, failed_ms))
end
return reply("ok")
