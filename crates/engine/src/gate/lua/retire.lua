-- Removes the gate, unless a claim still waits in it.
-- Reply: "ok", and whether it is gone
if redis.call("XLEN", key.claims) > 0 then
  return { "ok", 0 }
end
redis.call("UNLINK", unpack(KEYS))
return { "ok", 1 }
