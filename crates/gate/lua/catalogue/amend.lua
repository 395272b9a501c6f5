#!lua flags=allow-oom
-- Args: changes (pairs of a sale and "listed", "unlisted" or "gone"), is_whole (if it now has every sale)
local function place(set, sale, belongs)
  if belongs then
    redis.call("ZADD", set, 0, sale)
  else
    redis.call("ZREM", set, sale)
  end
end

for _, change in ipairs(args.changes) do
  local sale, listing = unpack(change)
  place(key.sales, sale, listing ~= "gone")
  place(key.listed, sale, listing == "listed")
end
if args.is_whole then
  redis.call("SET", key.replid, replid)
end
return reply("ok")
