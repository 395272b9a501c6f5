-- Reads buyers' entries in the line, and first makes the entry of each who brings a ticket.
-- Args: visitors, each with buyer and perhaps ticket
-- Reply: state ("open" or a refusal), now_ms, line (JSON), rings, and places, each with outcome (joined, known, absent
--   or closed), entrant and has_order
local bell = require("bell")
local clock = require("clock")
local entrants = require("entrants")
local gates = require("gates")
local losses = require("losses")
local refusals = require("refusals")

local gate = gates.read()
local verdict = gates.verdict(gate, "buyer")
if verdict ~= "ok" or not gate.rules.line then
  return reply(verdict == "ok" and "no_line" or verdict)
end

local rules, now_ms = gate.rules, clock.now_ms()
local is_closed = now_ms >= (rules.closes_at_start and rules.starts_ms or rules.ends_ms)
local places, has_unsecured = {}, false
losses.expect_none(gate)

local function send_to_ledger(buyer, ticket)
  local record = cmsgpack.pack(FORM, { ticket = ticket, joined_ms = now_ms })
  redis.call("XADD", key.claims, "*", "entrant", record, "buyer", buyer)
end

for index, visitor in ipairs(args.visitors) do
  local buyer, entrant = visitor.buyer, entrants.read(visitor.buyer)
  local outcome = (entrant and "known") or (not visitor.ticket and "absent") or (is_closed and "closed") or "joined"
  if outcome == "joined" then
    entrant = { ticket = visitor.ticket }
    send_to_ledger(buyer, entrant.ticket)
    entrants.save(entrants.write({}, buyer, entrant))
  elseif entrant and not entrant.number and redis.call("XLEN", key.claims) == 0 then
    -- The stream was lost without the entry.
    send_to_ledger(buyer, entrant.ticket)
  end
  has_unsecured = has_unsecured or (entrant ~= nil and not entrant.number)
  places[index] = { outcome = outcome, entrant = entrant, has_order = redis.call("HEXISTS", key.buyers, buyer) == 1 }
end
return reply("ok", {
  state = refusals.of_sale(gate, now_ms) or "open",
  now_ms = now_ms,
  line = redis.call("HGET", key.gate, "line"),
  rings = has_unsecured and bell.is_due(now_ms),
  places = places,
})
