#!lua flags=allow-oom
-- Reply: sales that have asked for the drain
return reply("ok", redis.call("SPOP", key.wanted, 1000))
