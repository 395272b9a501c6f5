-- Copies the ledger's changes between two versions. Counts move by the difference from the gate's own record of each
-- order, so a row may come twice.
-- ARGV: replid, epoch, version before, version after, "open" to open a gate that has loaded, the settings or "",
--   the rules, the offers as a JSON object of sku to [price, stock], then for each order: id, buyer, order
-- Reply: trust, and whether the changes were copied
local gate = shared.gate()
local is_live = gate.phase == "open" or gate.phase == "loading"
if not is_live or gate.trust ~= "ok" or gate.epoch ~= ARGV[2] + 0 or gate.version ~= ARGV[3] + 0 then
  return { gate.trust, 0 }
end

local records = {}
for first = 9, #ARGV, 3 do
  local id, buyer, order = ARGV[first], shared.buyer(ARGV[first + 1]), ARGV[first + 2]
  local known = redis.call("HGET", key.orders, id)
  local earlier, before = buyer.newest, nil
  if known then
    earlier, before = shared.split(known)
    shared.count(buyer, -1, shared.terms(before))
  else
    buyer.newest = id
  end
  shared.count(buyer, 1, shared.terms(order))
  records[#records + 1] = id
  records[#records + 1] = earlier .. "\t" .. order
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
