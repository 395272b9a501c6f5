-- ARGV: replid, "drain" or "notify", the heartbeat's life in ms
redis.call("SET", key[ARGV[2]], 1, "PX", ARGV[3])
return { "ok" }
