#!lua flags=allow-oom
-- Notes that a sale wants the drain, and wakes each worker that has no heartbeat.
-- Args: sale (optional)
-- Reply: whether the drain and notify have a heartbeat
local catalogue = require("catalogue")

if args.sale then
  redis.call("SADD", key.wanted, args.sale)
end
local heartbeats = {}
for index, worker in ipairs({ "drain", "notify" }) do
  heartbeats[index] = redis.call("EXISTS", key[worker]) == 1
  -- A worker that cannot reach MySQL reads no bells, and they would pile up in its host.
  if not heartbeats[index] and redis.call("SET", key[worker .. "_rung"], 1, "NX", "PX", 200) then
    redis.call("PUBLISH", "stampede:" .. worker, "")
  end
end
return reply(catalogue.trust(), heartbeats)
