#!lua flags=allow-oom
-- Copies the ledger's changes between two versions. Counts move by the difference from the gate's own record of each
-- order, so a row may come twice.
-- Args: epoch, from_version, to_version, deferred_ms, opens, the lists ids and buyers of the orders, entrants (pairs of
--   buyer and entrant), and optionally line (JSON) and edit, with settings (JSON), rules and offers by sku.
--   The orders' records follow in ARGV, since cmsgpack reads no binary values.
-- Reply: "copied" | "early", if the gate lacks the changes before them | "refused"
local buyers = require("buyers")
local counts = require("counts")
local entrants = require("entrants")
local gates = require("gates")
local hashes = require("hashes")
local items = require("items")
local orders = require("orders")

local FIRST_RECORD = 3

local gate = gates.read()
local is_live = gate.phase == "open" or gate.phase == "loading"
if not is_live or gate.trust ~= "ok" or gate.epoch ~= args.epoch then
  return reply(gate.trust, "refused")
elseif gate.version ~= args.from_version then
  return reply(gate.trust, gate.version < args.from_version and "early" or "refused")
end

local buyers_by_id, records = buyers.read(args.buyers), {}
for index, known in ipairs(hashes.get(key.orders, args.ids)) do
  local id, buyer, record = args.ids[index], buyers_by_id[args.buyers[index]], ARGV[FIRST_RECORD + index - 1]
  local previous, standing, quantity, sku = buyer.newest, nil, nil, nil
  if known then
    previous, standing, quantity, sku = orders.head(known)
    counts.add(buyer, -1, standing, quantity, sku)
  else
    buyer.newest = id
  end
  counts.add(buyer, 1, select(2, orders.head(record)))
  records[2 * index - 1], records[2 * index] = id, orders.following(previous, record)
end

if args.edit then
  local offers = args.edit.offers
  for _, field in ipairs(redis.call("HKEYS", key.gate)) do
    local sku = string.match(field, "^item:(.*)$")
    if sku and not offers[sku] then
      offers[sku] = { stock = 0 }
    end
  end
  for sku, offer in pairs(offers) do
    local item = items.change(sku)
    item.price, item.stock = offer.price, offer.stock
  end
  redis.call("HSET", key.gate, "settings", args.edit.settings, "rules", cmsgpack.pack(FORM, args.edit.rules))
end

local line_fields = {}
for _, pair in ipairs(args.entrants) do
  entrants.write(line_fields, pair[1], pair[2])
end
entrants.save(line_fields)
if args.line then
  redis.call("HSET", key.gate, "line", args.line)
end

counts.save(gate, buyers_by_id, records)
redis.call("HSET", key.gate, "version", args.to_version, "deferred_ms", args.deferred_ms)
if args.opens then
  gates.set_phase(FORM, "open")
end
return reply(gate.trust, "copied")
