-- For the audit: what the gate has counted for some buyers.
-- ARGV: replid, then the buyers
-- Reply: "ok", then each one's units kept and holds lapsed
local reply, ids = { "ok" }, shared.column(2, 1)
local buyers = shared.read_buyers(ids)
for index, id in ipairs(ids) do
  reply[index + 1] = { buyers[id].kept, buyers[id].lapsed }
end
return reply
