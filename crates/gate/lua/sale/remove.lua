#!lua flags=allow-oom
-- Removes the gate, unless a message still waits in it.
-- Args: force (to drop those too)
-- Reply: whether it is gone
local gates = require("gates")

-- This stops the script at a gate of a later form.
gates.read()
if redis.call("XLEN", key.claims) > 0 and not args.force then
  return reply("ok", false)
end
redis.call("UNLINK", unpack(KEYS))
return reply("ok", true)
