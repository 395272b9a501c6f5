-- Reads a buyer's orders, newest first.
-- ARGV: replid, buyer, the id to start at or "", how many
-- Reply: entry, whether a drain holds the lease, the id that the next page starts at or "", then pairs of id and order
local entry = shared.entry(shared.gate(), "buyer")
if entry ~= "ok" then
  return { entry }
end

local id, found = ARGV[3] == "" and shared.read_buyers({ ARGV[2] })[ARGV[2]].newest or ARGV[3], {}
for _ = 1, ARGV[4] + 0 do
  local record = id ~= "" and redis.call("HGET", key.orders, id)
  if not record then
    id = ""
    break
  end
  local earlier, order = shared.split(record)
  found[#found + 1] = { id, order }
  id = earlier
end
return { entry, redis.call("EXISTS", key.lease), id, found }
