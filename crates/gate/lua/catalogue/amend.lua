#!lua flags=allow-oom
-- Args: changes (pairs of a sale and "listed", "unlisted" or "gone"), and the mark that contents.lua gave, if
--   the catalogue now has every sale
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
if args.mark and redis.call("GET", key.mark) == args.mark then
  redis.call("DEL", key.mark)
  redis.call("SET", key.replid, string.sub(args.mark, 1, #replid))
end
return reply("ok")
