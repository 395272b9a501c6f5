-- For the audit: what the gate has counted for some buyers.
-- Args: buyers
-- Reply: each one's units kept and holds lapsed
local buyers = require("buyers")
local gates = require("gates")

if gates.read().form ~= FORM then
  return reply("closed")
end

local buyers_by_id, tallies = buyers.read(args.buyers), {}
for index, id in ipairs(args.buyers) do
  tallies[index] = { buyers_by_id[id].kept, buyers_by_id[id].lapsed }
end
return reply("ok", tallies)
