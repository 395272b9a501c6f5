-- ARGV: replid, "whole" if the catalogue now has every sale, then pairs of a sale and "listed", "unlisted" or "gone"
local function place(set, sale, belongs)
  if belongs then
    redis.call("ZADD", set, 0, sale)
  else
    redis.call("ZREM", set, sale)
  end
end

for first = 3, #ARGV, 2 do
  place(key.sales, ARGV[first], ARGV[first + 1] ~= "gone")
  place(key.listed, ARGV[first], ARGV[first + 1] == "listed")
end
if ARGV[2] == "whole" then
  redis.call("SET", key.replid, ARGV[1])
end
return { "ok" }
