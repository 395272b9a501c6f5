-- ARGV: replid, "sales" or "listed", the id to start after, how many or -1
-- Reply: trust, then the ids in order
return { shared.trust(), redis.call("ZRANGEBYLEX", key[ARGV[2]], "(" .. ARGV[3], "+", "LIMIT", 0, ARGV[4]) }
