-- Copies the ledger's changes between two versions. Counts move by the difference from the gate's own record of each
-- order, so a row may come twice.
-- ARGV: replid, epoch, version before, version after, "open" to open a gate that has loaded, the settings or "",
--   the rules, the offers as a JSON object of sku to [price, stock], the line's state or "",
--   then for each row: an order's id or "", the buyer, the order or the entrant
-- Reply: trust, and whether the changes were copied
local gate = shared.gate()
local is_live = gate.phase == "open" or gate.phase == "loading"
if not is_live or gate.trust ~= "ok" or gate.epoch ~= ARGV[2] + 0 or gate.version ~= ARGV[3] + 0 then
  return { gate.trust, 0 }
end

local FIRST_ROW, ROW_ARGUMENTS = 10, 3
local ids, buyer_ids = shared.column(FIRST_ROW, ROW_ARGUMENTS), shared.column(FIRST_ROW + 1, ROW_ARGUMENTS)
local known_orders, buyers = shared.fields(key.orders, ids), shared.read_buyers(buyer_ids)
local records, entries = {}, {}

-- The line's hash has an entry under "b" and its buyer, and its ticket under "n" and its number.
local function copy_entrant(buyer_id, entrant)
  local ticket, number = string.match(entrant, "^(%x+) (%d+)")
  for _, field in ipairs({ "b" .. buyer_id, entrant, "n" .. number, ticket }) do
    entries[#entries + 1] = field
  end
  if number == "0" then
    redis.call("HSET", key.gate, "has_entrants", 1)
  end
end

local function copy_order(id, buyer, known, order)
  local earlier = buyer.newest
  if known then
    local tab = string.find(known, "\t", 1, true)
    earlier = string.sub(known, 1, tab - 1)
    shared.count(buyer, -1, shared.terms(known, tab + 1))
  else
    buyer.newest = id
  end
  shared.count(buyer, 1, shared.terms(order, 1))
  local last = #records
  records[last + 1], records[last + 2] = id, earlier .. "\t" .. order
end

for row, text in ipairs(shared.column(FIRST_ROW + 2, ROW_ARGUMENTS)) do
  if ids[row] == "" then
    copy_entrant(buyer_ids[row], text)
  else
    copy_order(ids[row], buyers[buyer_ids[row]], known_orders[row], text)
  end
end
if #entries > 0 then
  redis.call("HSET", key.line, unpack(entries))
end
if ARGV[9] ~= "" then
  redis.call("HSET", key.gate, "line", ARGV[9])
end

if ARGV[6] ~= "" then
  local offers = cjson.decode(ARGV[8])
  for _, field in ipairs(redis.call("HKEYS", key.gate)) do
    local sku = string.match(field, "^item:(.*)$")
    if sku and not offers[sku] then
      offers[sku] = { "-", 0 }
    end
  end
  for sku, offer in pairs(offers) do
    local item = shared.item(sku)
    item.price, item.stock = offer[1], offer[2]
  end
  redis.call("HSET", key.gate, "settings", ARGV[6], "rules", ARGV[7])
end

shared.save(gate, records)
redis.call("HSET", key.gate, "version", ARGV[4], "phase", ARGV[5] == "open" and "open" or gate.phase)
return { gate.trust, 1 }
