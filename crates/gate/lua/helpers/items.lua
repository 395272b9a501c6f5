-- Working copies of the items. A record has `stock`, `pending`, `held` and `sold`, and `price` while it is on offer.
local forms = require("forms")
local items = {}
local copies, counts_before = {}, {}

-- Pending claims can exceed a stock that was cut.
function items.available(item)
  return math.max(0, item.stock - item.pending - item.held - item.sold)
end

function items.read(sku)
  if not copies[sku] then
    local record = redis.call("HGET", key.gate, "item:" .. sku)
    copies[sku] = record and forms.read(record) or { stock = 0, pending = 0, held = 0, sold = 0 }
  end
  return copies[sku]
end

-- Gives a copy that `save` will write.
function items.change(sku)
  if not counts_before[sku] then
    local item = items.read(sku)
    counts_before[sku] = { left = items.available(item), pending = item.pending, held = item.held }
  end
  return copies[sku]
end

-- Writes the gate's totals too, which move with the items.
function items.save(gate)
  local fields = { "orders", gate.orders, "buyers", gate.buyers }
  for sku, before in pairs(counts_before) do
    local item = copies[sku]
    gate.left = gate.left + items.available(item) - before.left
    gate.pending = gate.pending + item.pending - before.pending
    gate.held = gate.held + item.held - before.held
    fields[#fields + 1] = "item:" .. sku
    fields[#fields + 1] = cmsgpack.pack(FORM, item)
  end
  redis.call("HSET", key.gate, "left", gate.left, "pending", gate.pending, "held", gate.held, unpack(fields))
end

return items
