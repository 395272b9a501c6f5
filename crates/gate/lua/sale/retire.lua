#!lua flags=allow-oom
-- Removes the gate, unless a message still waits in it.
-- Reply: whether it is gone
local gates = require("gates")

if gates.read().form ~= FORM or redis.call("XLEN", key.claims) > 0 then
  return reply("ok", false)
end
redis.call("UNLINK", unpack(KEYS))
return reply("ok", true)
