-- One call for many fields costs much less than a call for each.
local hashes = {}

-- Gives a value, or false, for each name.
function hashes.get(hash, names)
  return #names > 0 and redis.call("HMGET", hash, unpack(names)) or {}
end

-- `fields` alternates names and values. Gives how many were new.
function hashes.set(hash, fields)
  return #fields > 0 and redis.call("HSET", hash, unpack(fields)) or 0
end

return hashes
