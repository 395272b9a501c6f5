-- One moment's picture of the sale.
-- Args: caller
-- Reply, if the settings are known: state ("open", "recovering" or a refusal), now_ms, settings (JSON), orders, backlog,
--   the ids of the oldest and newest messages, items (pairs of sku and record), outcomes (pairs of name and count),
--   and for an operator books
local clock = require("clock")
local gates = require("gates")
local refusals = require("refusals")

local gate = gates.read()
local verdict = gates.verdict(gate, args.caller)
-- Claims may wait in a gate of an earlier form, and operators must see that.
local is_earlier = gate.form < FORM and args.caller == "operator" and redis.call("HEXISTS", key.gate, "settings") == 1
if verdict == "hidden" or not (gate.rules or is_earlier) then
  return reply(verdict)
end

local now_ms = clock.now_ms()
local oldest = redis.call("XRANGE", key.claims, "-", "+", "COUNT", 1)[1]
local newest = redis.call("XREVRANGE", key.claims, "+", "-", "COUNT", 1)[1]
local snapshot = {
  state = verdict == "ok" and (refusals.of_sale(gate, now_ms) or "open") or "recovering",
  now_ms = now_ms,
  orders = redis.call("HLEN", key.orders),
  backlog = redis.call("XLEN", key.claims),
  oldest = oldest and oldest[1],
  newest = newest and newest[1],
  items = {},
  outcomes = {},
}
if args.caller == "operator" then
  snapshot.books = {
    epoch = gate.epoch,
    version = gate.version,
    deferred_ms = gate.deferred_ms,
    totals = { gate.left, gate.pending, gate.held },
    rules = gate.rules,
  }
end
local fields = redis.call("HGETALL", key.gate)
for index = 1, #fields, 2 do
  local kind, name = string.match(fields[index], "^(%l*):?(.*)$")
  if kind == "item" and not is_earlier then
    table.insert(snapshot.items, { name, fields[index + 1] })
  elseif kind == "count" then
    table.insert(snapshot.outcomes, { name, math.floor(tonumber(fields[index + 1]) or 0) })
  elseif kind == "settings" then
    snapshot.settings = fields[index + 1]
  end
end
return reply(verdict, snapshot)
