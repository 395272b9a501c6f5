#!lua flags=allow-oom
-- Reads all that a caller needs to mend the catalogue. One that cannot be trusted is marked first, so that amend.lua
-- can tell whether Redis has lost anything since.
-- Args: random
-- Reply: sales, listed, and perhaps mark
local catalogue = require("catalogue")

local trust, mark = catalogue.trust(), nil
if not catalogue.has_its_sets() then
  redis.call("DEL", key.replid, key.mark)
  redis.call("ZADD", key.sales, 0, "")
  redis.call("ZADD", key.listed, 0, "")
end
if trust ~= "ok" then
  mark = redis.call("GET", key.mark) or ""
  mark = string.sub(mark, 1, #replid) == replid and mark or replid .. args.random
  redis.call("SET", key.mark, mark)
end

local function members(set)
  return redis.call("ZRANGEBYLEX", set, "(", "+")
end
return reply(trust, { sales = members(key.sales), listed = members(key.listed), mark = mark })
