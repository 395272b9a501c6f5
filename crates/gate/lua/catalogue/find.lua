#!lua flags=allow-oom
-- Args: sale
-- Reply: whether the catalogue holds it
local catalogue = require("catalogue")

return reply(catalogue.trust(), redis.call("ZSCORE", key.sales, args.sale) ~= false)
