#!lua flags=allow-oom
-- Args: set ("sales" or "listed"), after (an id), limit (-1 for all)
-- Reply: the ids, in order
local catalogue = require("catalogue")

local ids = redis.call("ZRANGEBYLEX", key[args.set], "(" .. args.after, "+", "LIMIT", 0, args.limit)
return reply(catalogue.trust(), ids)
