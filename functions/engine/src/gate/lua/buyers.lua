-- For the audit: what the gate has counted for some buyers.
-- ARGV: replid, then the buyers
-- Reply: "ok", then each one's units kept and holds lapsed
local reply = { "ok" }
for index = 2, #ARGV do
  local buyer = shared.buyer(ARGV[index])
  reply[index] = { buyer.kept, buyer.lapsed }
end
return reply
