-- Takes units for each claim that may have them. A script is not rolled back, so all is decided before any write.
-- Args: caller, and the lists ids, buyers, skus ("" for the only one), quantities and maybe amounts (-1 for any). Buyers
--   send the token_key that their tags were checked with, and the lists expiries (-1 for a wrong tag) and, if it is
--   needed, addresses.
-- Reply: token_terms, if the caller must ask again with those. Or else rings, deferred_ms if it matters, and the lists
--   outcomes, texts and numbers:
--   accepted, replay: the order and the ms to wait | a shortage: the sku and what is available | a limit: "" and ms
--   | price_changed: the sku and the amount
local bell = require("bell")
local buyers = require("buyers")
local clock = require("clock")
local counts = require("counts")
local entrants = require("entrants")
local gates = require("gates")
local hashes = require("hashes")
local items = require("items")
local losses = require("losses")
local orders = require("orders")
local rates = require("rates")
local refusals = require("refusals")

local gate = gates.read()
local verdict = gates.verdict(gate, args.caller)
if verdict ~= "ok" then
  return reply(verdict)
end
local rules, is_buyer = gate.rules, args.caller == "buyer"
if rules.line and not is_buyer then
  return reply("has_line")
elseif is_buyer and (args.token_key ~= gate.token_key or (rules.address and not args.addresses)) then
  return reply("ok", { token_terms = { token_key = gate.token_key, limits_addresses = rules.address ~= nil } })
end

local now_ms = clock.now_ms()
local window_refusal = refusals.of_window(rules, now_ms)
local buyers_by_id = buyers.read(args.buyers)
local accepted, records = {}, {}

local function accept(id, buyer_id, sku, quantity, price)
  local buyer, last = buyers_by_id[buyer_id], #records
  local record = orders.pending(gate, buyer.newest, quantity, sku, buyer_id, price, now_ms)
  counts.add(buyer, 1, "pending", quantity, sku)
  buyer.newest, buyer.last_ms = id, now_ms
  accepted[id], records[last + 1], records[last + 2] = record, id, record
  return record
end

local function replay(record, sku, quantity)
  local _, _, its_quantity, its_sku = orders.head(record)
  if its_quantity == quantity and (sku == "" or sku == its_sku) then
    return "replay", record
  end
  return "token_used"
end

-- A turn is good for one order.
local function has_turn(buyer_id)
  local entrant = entrants.read(buyer_id)
  return entrant and (entrant.turn_ends_ms or 0) > now_ms and buyers_by_id[buyer_id].newest == ""
end

local function decide(index, known)
  local id, buyer_id, sku, quantity = args.ids[index], args.buyers[index], args.skus[index], args.quantities[index]
  if known or accepted[id] then
    return replay(known or accepted[id], sku, quantity)
  elseif is_buyer and args.expiries[index] <= now_ms then
    return args.expiries[index] == -1 and "invalid_token" or "token_expired"
  elseif window_refusal then
    return window_refusal
  elseif rules.line and not has_turn(buyer_id) then
    return "not_your_turn"
  end

  sku = sku == "" and rules.only_sku or sku
  local item, buyer = items.read(sku), buyers_by_id[buyer_id]
  local available = items.available(item)
  if not item.price then
    return "invalid", sku
  elseif buyer.pending + buyer.kept + quantity > rules.per_buyer_limit then
    return "limit_reached"
  elseif is_buyer and rules.lapsed_holds and buyer.lapsed >= rules.lapsed_holds then
    return "limit_reached", "lapsed"
  elseif quantity > available then
    return available > 0 and "not_enough_left" or refusals.of_shortage(item, rules), sku, available
  elseif args.amounts and args.amounts[index] >= 0 and args.amounts[index] ~= item.price * quantity then
    return "price_changed", sku, item.price * quantity
  end

  local refusal, wait_ms
  if is_buyer then
    refusal, wait_ms = rates.pass(rules, buyer, args.addresses and args.addresses[index], now_ms)
  end
  return refusal or "accepted", not refusal and accept(id, buyer_id, sku, quantity, item.price), wait_ms
end

local outcomes, texts, numbers, tally = {}, {}, {}, {}
for index, known in ipairs(hashes.get(key.orders, args.ids)) do
  local outcome, text, number = decide(index, known)
  outcomes[index], texts[index], numbers[index] = outcome, text or "", number or 0
  tally[outcome] = (tally[outcome] or 0) + 1
end
if (tally.accepted or 0) + (tally.replay or 0) < #outcomes then
  losses.expect_none(gate)
end

-- A full or read-only Redis refuses a script's first write, and then lets the others through.
if #records > 0 then
  for first = 1, #records, 2 do
    redis.call("XADD", key.claims, "*", "order", records[first + 1], "id", records[first])
  end
  counts.save(gate, buyers_by_id, records)
  rates.save(now_ms)
end
-- Refusals and replays are answered even when they cannot be counted.
for outcome, count in pairs(tally) do
  redis.pcall("HINCRBY", key.gate, "count:" .. outcome, count)
end
local rings = #records > 0 and bell.is_due(now_ms)
local deferred_ms = tally.replay and gate.deferred_ms
return reply("ok", { rings = rings, deferred_ms = deferred_ms, outcomes = outcomes, texts = texts, numbers = numbers })
