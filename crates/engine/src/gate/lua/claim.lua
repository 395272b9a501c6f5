-- Takes units for each claim that may have them. A script is not rolled back, so all is decided before any write.
-- ARGV: replid, caller, the token key that the caller checked tags with, whether it sent addresses, then for each
--   claim: order id, buyer, sku or "", quantity, the token's expiry (-1 for a wrong tag), address
-- Reply: entry, then "terms", the token key and whether addresses are needed, if the caller must ask again with those;
--   or else "done", whether to ring, and for each claim its outcome with:
--   accepted, replay: the order and the ms to wait | a shortage: the sku and what is available | a limit: "" and ms
local FIRST_CLAIM, CLAIM_ARGUMENTS = 5, 6

local gate, caller = shared.gate(), ARGV[2]
local entry = shared.entry(gate, caller)
if entry ~= "ok" then
  return { entry }
end
local rules, is_buyer = gate.rules, caller == "buyer"
if rules.line and not is_buyer then
  return { "has_line" }
elseif is_buyer and (ARGV[3] ~= gate.token_key or (rules.address and ARGV[4] == "0")) then
  return { entry, "terms", gate.token_key, rules.address and 1 or 0 }
end

local now_ms = shared.now_ms()
local now_text = string.format("%d", now_ms)
local window_refusal = shared.window_refusal(rules, now_ms)
local known_orders = shared.fields(key.orders, shared.column(FIRST_CLAIM, CLAIM_ARGUMENTS))
local buyers = shared.read_buyers(shared.column(FIRST_CLAIM + 1, CLAIM_ARGUMENTS))
local accepted, records, claims, rates = {}, {}, {}, {}
-- What follows the price in every new order, up to its buyer.
local after_price = "\t" .. rules.currency .. "\t0\t" .. now_text .. "\t\t\t\t\t"

-- GCRA: a rate is one number, the time at which its bucket will be full again.
-- Gives the wait for the next unit, and that time once the unit is taken.
local function meter(name, rate)
  local full_ms = math.max(now_ms, rates[name] or tonumber(redis.call("HGET", key.rates, name)) or 0)
  return math.max(0, math.ceil(full_ms - now_ms - (rate.burst - 0.999) * rate.interval_ms)), full_ms + rate.interval_ms
end

-- Gives a refusal and when to try again, or else nil and the wait. Only a claim that passes all three uses any.
local function pass_limits(buyer, address)
  local repeat_wait_ms = buyer.last_ms + rules.repeat_ms - now_ms
  if rules.repeat_ms > 0 and repeat_wait_ms > 0 then
    return "too_fast", repeat_wait_ms
  elseif not (rules.address or rules.bucket) then
    return nil, 0
  end
  local address_wait_ms, address_full_ms, wait_ms, full_ms = 0, nil, 0, nil
  if rules.address then
    address_wait_ms, address_full_ms = meter("from " .. address, rules.address)
  end
  if address_wait_ms > 0 then
    return "too_fast", address_wait_ms
  end
  if rules.bucket then
    wait_ms, full_ms = meter("sale", rules.bucket)
  end
  if wait_ms > rules.wait_ms then
    return "too_busy", wait_ms - rules.wait_ms
  end
  rates["from " .. address], rates.sale = address_full_ms, full_ms
  return nil, wait_ms
end

local function accept(id, buyer_id, sku, quantity, price)
  local buyer, count = buyers[buyer_id], #claims + 1
  local order = "pending\t" .. quantity .. "\t" .. sku .. "\tpending\t" .. price .. after_price .. buyer_id
  shared.count(buyer, 1, "pending", quantity + 0, sku)
  accepted[id] = buyer.newest .. "\t" .. order
  buyer.newest, buyer.last_ms = id, now_text
  records[2 * count - 1], records[2 * count], claims[count] = id, accepted[id], id .. "\t" .. order
  return order
end

local function replay(record, sku, quantity)
  local _, order = shared.split(record)
  local _, its_quantity, its_sku = shared.terms(order, 1)
  if its_quantity == quantity and (sku == "" or sku == its_sku) then
    return "replay", order
  end
  return "token_used"
end

-- A turn is good for one order.
local function has_turn(buyer_id)
  local ends_ms = string.match(redis.call("HGET", key.line, "b" .. buyer_id) or "", " (%d+)$")
  return ends_ms and ends_ms + 0 > now_ms and buyers[buyer_id].newest == ""
end

local function decide(known, id, buyer_id, sku, quantity_text, expires_ms, address)
  local quantity = quantity_text + 0
  if known or accepted[id] then
    return replay(known or accepted[id], sku, quantity)
  elseif is_buyer and expires_ms + 0 <= now_ms then
    return expires_ms == "-1" and "invalid_token" or "token_expired"
  elseif window_refusal then
    return window_refusal
  elseif rules.line and not has_turn(buyer_id) then
    return "not_your_turn"
  end

  sku = sku == "" and rules.only_sku or sku
  local item = shared.item(sku)
  if item.price == "-" then
    shared.items[sku] = nil
    return "invalid", sku
  end
  local buyer, available = buyers[buyer_id], shared.available(item)
  if buyer.pending + buyer.kept + quantity > rules.per_buyer_limit then
    return "limit_reached"
  elseif is_buyer and rules.lapsed_holds and buyer.lapsed >= rules.lapsed_holds then
    return "limit_reached", "lapsed"
  elseif quantity > available then
    return available > 0 and "not_enough_left" or shared.shortage(item, rules), sku, available
  end

  local refusal, wait_ms
  if is_buyer then
    refusal, wait_ms = pass_limits(buyer, address)
  end
  return refusal or "accepted", not refusal and accept(id, buyer_id, sku, quantity_text, item.price), wait_ms
end

local function save_rates()
  for name, full_ms in pairs(rates) do
    redis.call("HSET", key.rates, name, string.format("%.4f", full_ms))
    local life_ms = math.ceil(full_ms - now_ms)
    if redis.call("PTTL", key.rates) < life_ms then
      redis.call("PEXPIRE", key.rates, string.format("%d", life_ms))
    end
  end
end

local reply, counts = { entry, "done", 0 }, {}
for index, known in ipairs(known_orders) do
  local first = FIRST_CLAIM + (index - 1) * CLAIM_ARGUMENTS
  local outcome, text, number = decide(known, unpack(ARGV, first, first + CLAIM_ARGUMENTS - 1))
  counts[outcome] = (counts[outcome] or 0) + 1
  reply[3 * index + 1] = outcome
  reply[3 * index + 2] = text or ""
  reply[3 * index + 3] = number or 0
end

-- A full or read-only Redis refuses a script's first write, and then lets the others through.
if #claims > 0 then
  for _, claim in ipairs(claims) do
    redis.call("XADD", key.claims, "*", "claim", claim)
  end
  shared.save(gate, records)
  save_rates()
  reply[3] = shared.should_ring(now_ms) and 1 or 0
end
-- Refusals and replays are answered even when they cannot be counted.
for outcome, count in pairs(counts) do
  redis.pcall("HINCRBY", key.gate, "count:" .. outcome, count)
end
return reply
