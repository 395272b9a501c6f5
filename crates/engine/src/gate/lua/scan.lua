-- For the audit: a step through all the gate's orders.
-- ARGV: replid, cursor
-- Reply: "ok", the next cursor, then pairs of id and record
return { "ok", redis.call("HSCAN", key.orders, ARGV[2], "COUNT", 1000) }
