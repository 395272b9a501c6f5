-- Reply: "ok", then sales that have asked for the drain
return { "ok", redis.call("SPOP", key.wanted, 1000) }
