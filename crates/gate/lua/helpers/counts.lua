-- Keeps the counts of items and buyers true to the orders.
local buyers = require("buyers")
local hashes = require("hashes")
local items = require("items")
local counts = {}

-- Counts an order in (sign 1) or out (sign -1).
function counts.add(buyer, sign, standing, quantity, sku)
  buyer.changed = true
  if standing == "lapsed" then
    buyer.lapsed = buyer.lapsed + sign
  elseif standing ~= "void" then
    local item, share = items.change(sku), standing == "pending" and "pending" or "kept"
    item[standing] = item[standing] + sign * quantity
    buyer[share] = buyer[share] + sign * quantity
  end
end

-- `records` alternates the ids and the records of the orders that were counted.
function counts.save(gate, buyers_by_id, records)
  gate.orders = gate.orders + hashes.set(key.orders, records)
  gate.buyers = gate.buyers + buyers.save(buyers_by_id)
  items.save(gate)
end

return counts
