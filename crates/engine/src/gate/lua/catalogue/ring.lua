-- Notes that a sale wants the drain, and wakes each worker that has no heartbeat.
-- ARGV: replid, sale or ""
-- Reply: trust, then whether the drain and notify have a heartbeat
if ARGV[2] ~= "" then
  redis.call("SADD", key.wanted, ARGV[2])
end
local reply = { shared.trust() }
for index, worker in ipairs({ "drain", "notify" }) do
  reply[index + 1] = redis.call("EXISTS", key[worker])
  -- A worker that cannot reach MySQL reads no bells, and they would pile up in its host.
  if reply[index + 1] == 0 and redis.call("SET", key[worker .. "_rung"], 1, "NX", "PX", 200) then
    redis.call("PUBLISH", "stampede:" .. worker, "")
  end
end
return reply
