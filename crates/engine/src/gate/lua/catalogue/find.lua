-- ARGV: replid, sale
-- Reply: trust, and whether the catalogue holds the sale
return { shared.trust(), redis.call("ZSCORE", key.sales, ARGV[2]) and 1 or 0 }
