#!lua flags=allow-oom
-- Where no drain runs: lets one caller a second look at every sale.
-- Reply: whether that is this caller
local timers = require("timers")

return reply("ok", timers.start(key.swept, 1000))
