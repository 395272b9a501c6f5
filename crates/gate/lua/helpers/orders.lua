-- An order's record, which record.rs describes. Scripts read only its head.
local forms = require("forms")
local orders = {}

-- Gives the id of the buyer's previous order or "", and this one's standing, quantity and sku.
function orders.head(record)
  local _, form, previous, standing, quantity, sku = cmsgpack.unpack_limit(record, 5)
  forms.expect(form)
  return previous, standing, quantity, sku
end

local details = { b = "", p = 0, c = "", t = 0, g = 0 }

function orders.pending(gate, previous, quantity, sku, buyer_id, price, created_ms)
  details.b, details.p, details.t = buyer_id, price, created_ms
  details.c, details.g = gate.rules.currency, gate.version
  return cmsgpack.pack(FORM, previous, "pending", quantity, sku, details)
end

-- The ledger sends records whose previous order is "", which takes one byte after that of the form.
function orders.following(previous, record)
  return previous == "" and record or cmsgpack.pack(FORM, previous) .. string.sub(record, 3)
end

return orders
