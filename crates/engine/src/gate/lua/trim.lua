-- Forgets claims that the ledger has recorded. An open gate must have copied their rows first.
-- ARGV: replid, epoch, the version that holds them, the first stream id to keep
local gate = shared.gate()
if gate.epoch == ARGV[2] + 0 and (gate.phase ~= "open" or gate.version >= ARGV[3] + 0) then
  redis.call("XTRIM", key.claims, "MINID", ARGV[4])
end
return { "ok" }
