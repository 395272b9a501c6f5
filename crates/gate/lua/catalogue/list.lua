#!lua flags=allow-oom
-- Reads a page of the listed sales.
-- Args: after (an id), limit
-- Reply: the ids, in order
local catalogue = require("catalogue")

local ids = redis.call("ZRANGEBYLEX", key.listed, "(" .. args.after, "+", "LIMIT", 0, args.limit)
return reply(catalogue.trust(), ids)
