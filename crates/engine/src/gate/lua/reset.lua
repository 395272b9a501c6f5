-- Starts a new epoch in a gate that was sealed or condemned. Its records stay if they are a true past of the ledger's.
-- ARGV: replid, the new epoch, the ledger's epoch, the ledger's version
local gate = shared.gate()
if (gate.phase ~= "sealed" and gate.phase ~= "condemned") or gate.epoch >= ARGV[2] + 0 then
  return { "ok" }
end

if gate.phase == "condemned" or gate.epoch ~= ARGV[3] + 0 or gate.version > ARGV[4] + 0 then
  redis.call("UNLINK", key.orders, key.buyers, key.claims, key.line)
  redis.call("HDEL", key.gate, "version", "orders", "left", "pending", "held", "has_entrants")
  for _, field in ipairs(redis.call("HKEYS", key.gate)) do
    if string.find(field, "^item:") then
      redis.call("HDEL", key.gate, field)
    end
  end
end
redis.call("HSET", key.gate, "phase", "loading", "epoch", ARGV[2], "replid", ARGV[1])
return { "ok" }
