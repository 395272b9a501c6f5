#!lua flags=allow-oom
-- Notes that a sale wants the drain, and wakes each worker that has no heartbeat.
-- Args: sale (optional), heartbeat_ms
-- Reply: whether the drain and notify have a heartbeat
local catalogue = require("catalogue")
local timers = require("timers")

if args.sale then
  redis.call("SADD", key.wanted, args.sale)
end

local function wake(channel, heartbeat, last_ring)
  local is_up = timers.is_running(heartbeat, args.heartbeat_ms)
  -- A worker that cannot reach MySQL reads no bells, and they would pile up in its host.
  if not is_up and timers.start(last_ring, 200) then
    redis.call("PUBLISH", channel, "")
  end
  return is_up
end

local drain_is_up = wake("stampede:drain", key.drain, key.drain_rung)
return reply(catalogue.trust(), { drain_is_up, wake("stampede:notify", key.notify, key.notify_rung) })
