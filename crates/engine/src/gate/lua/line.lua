-- Reads buyers' entries in the line, and first makes the entry of each who brings a ticket.
-- ARGV: replid, then pairs of a buyer and a ticket or ""
-- Reply: entry, then "open" or a refusal, the time, the line's state, whether to ring, and for each buyer:
--   "joined", "known", "absent" or "closed", the entry or "", and whether the buyer has an order
local gate = shared.gate()
local entry = shared.entry(gate, "buyer")
if entry ~= "ok" or not gate.rules.line then
  return { entry == "ok" and "no_line" or entry }
end

local rules, now_ms = gate.rules, shared.now_ms()
local is_closed = now_ms >= (rules.closes_at_start and rules.starts_ms or rules.ends_ms)
local reply = { entry, shared.sale_refusal(gate, now_ms) or "open", now_ms, redis.call("HGET", key.gate, "line"), 0 }
local has_unsecured = false

local function send_to_ledger(buyer, ticket)
  redis.call("XADD", key.claims, "*", "join", string.format("join\t%s\t%d\t", ticket, now_ms) .. buyer)
end

for first = 2, #ARGV, 2 do
  local buyer, ticket = ARGV[first], ARGV[first + 1]
  local record = redis.call("HGET", key.line, "b" .. buyer)
  local outcome = (record and "known") or (ticket == "" and "absent") or (is_closed and "closed") or "joined"
  if outcome == "joined" then
    send_to_ledger(buyer, ticket)
    record = ticket .. "  "
    redis.call("HSET", key.line, "b" .. buyer, record)
  end
  local unsecured_ticket = record and string.match(record, "^(%x+)  $")
  -- The stream was lost without the entry.
  if unsecured_ticket and outcome == "known" and redis.call("XLEN", key.claims) == 0 then
    send_to_ledger(buyer, unsecured_ticket)
  end
  has_unsecured = has_unsecured or unsecured_ticket
  reply[#reply + 1] = { outcome, record or "", redis.call("HEXISTS", key.buyers, buyer) }
end
reply[5] = has_unsecured and shared.should_ring(now_ms) and 1 or 0
return reply
