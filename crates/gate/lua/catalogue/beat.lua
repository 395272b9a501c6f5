#!lua flags=allow-oom
-- Args: worker ("drain" or "notify"), life_ms
redis.call("SET", key[args.worker], 1, "PX", args.life_ms)
return reply("ok")
