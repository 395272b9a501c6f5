#!lua flags=allow-oom
-- Lets one caller at a time ask the ledger whether this gate is still the sale's, and all others share the answer.
-- Args: is_vouched_for (once the ledger has said so)
-- Reply: "vouched", "ask" or "wait"
local clock = require("clock")

local ANSWER_LIFE_MS, PATIENCE_MS = 250, 1000

local now_ms = clock.now_ms()
local function is_recent(field, within_ms)
  return math.abs(now_ms - (tonumber(redis.call("HGET", key.gate, field)) or 0)) < within_ms
end

if args.is_vouched_for then
  redis.call("HSET", key.gate, "vouched_ms", now_ms, "doubted_ms", 0)
end
if is_recent("vouched_ms", ANSWER_LIFE_MS) then
  return reply("ok", "vouched")
elseif is_recent("doubted_ms", PATIENCE_MS) then
  return reply("ok", "wait")
end
redis.call("HSET", key.gate, "doubted_ms", now_ms)
return reply("ok", "ask")
