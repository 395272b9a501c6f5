#!lua flags=allow-oom
-- For hosts without workers: lets one caller a second do the drain's sweep.
-- Reply: whether that is this caller
return reply("ok", redis.call("SET", key.drain, 1, "NX", "PX", 1000) ~= false)
