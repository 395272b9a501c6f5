#!lua flags=allow-oom
-- Gives up the lease, if it is still this owner's.
-- Args: owner
-- Reply: whether this leaves messages with no drain
local gates = require("gates")

local is_owner = redis.call("GET", key.lease) == args.owner
if is_owner then
  redis.call("DEL", key.lease)
  redis.call("HDEL", key.gate, "rung_ms")
end
return reply("ok", is_owner and gates.read().phase == "open" and redis.call("XLEN", key.claims) > 0)
