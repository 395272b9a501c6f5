-- Gives up the lease, if it is still this owner's.
-- ARGV: replid, owner
-- Reply: "ok", and whether this leaves claims with no drain
local is_owner = redis.call("GET", key.lease) == ARGV[2]
if is_owner then
  redis.call("DEL", key.lease)
  redis.call("HDEL", key.gate, "rung_ms")
end
return { "ok", is_owner and shared.gate().phase == "open" and redis.call("XLEN", key.claims) > 0 and 1 or 0 }
