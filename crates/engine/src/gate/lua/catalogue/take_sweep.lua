-- For hosts without workers: lets one caller a second do the drain's sweep.
-- Reply: "ok", and whether that is this caller
return { "ok", redis.call("SET", key.drain, 1, "NX", "PX", 1000) and 1 or 0 }
