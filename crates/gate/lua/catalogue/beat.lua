#!lua flags=allow-oom
-- Args: worker ("drain" or "notify"), life_ms
redis.call("SET", args.worker == "drain" and key.drain or key.notify, 1, "PX", args.life_ms)
return reply("ok")
