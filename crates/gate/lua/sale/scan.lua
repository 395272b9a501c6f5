-- For the audit: a step through all the gate's orders.
-- Args: cursor
-- Reply: the next cursor, and a list that alternates ids and records
local gates = require("gates")

if gates.read().form ~= FORM then
  return reply("closed")
end
return reply("ok", redis.call("HSCAN", key.orders, args.cursor, "COUNT", 1000))
