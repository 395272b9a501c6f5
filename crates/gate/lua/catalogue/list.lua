#!lua flags=allow-oom
-- Args: only_listed, after (an id), limit (-1 for all)
-- Reply: the ids, in order
local catalogue = require("catalogue")

local set = args.only_listed and key.listed or key.sales
local ids = redis.call("ZRANGEBYLEX", set, "(" .. args.after, "+", "LIMIT", 0, args.limit)
return reply(catalogue.trust(), ids)
