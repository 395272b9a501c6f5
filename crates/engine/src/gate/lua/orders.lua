-- Reads orders by id.
-- ARGV: replid, caller, then the ids
-- Reply: entry, whether a drain holds the lease, then a record or nil for each id
local entry = shared.entry(shared.gate(), ARGV[2])
if entry ~= "ok" then
  return { entry }
end
return { entry, redis.call("EXISTS", key.lease), redis.call("HMGET", key.orders, unpack(ARGV, 3)) }
