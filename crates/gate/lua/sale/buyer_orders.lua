-- Reads a buyer's orders, newest first.
-- Args: buyer, start (an order's id, or "" for the newest), limit
-- Reply: whether a drain holds the lease, deferred_ms, the next page's first id or "", and pairs of id and record
local buyers = require("buyers")
local gates = require("gates")
local losses = require("losses")
local orders = require("orders")

local gate = gates.read()
local verdict = gates.verdict(gate, "buyer")
if verdict ~= "ok" then
  return reply(verdict)
end

losses.expect_none(gate)
local id, found = args.start == "" and buyers.read({ args.buyer })[args.buyer].newest or args.start, {}
for _ = 1, args.limit do
  local record = id ~= "" and redis.call("HGET", key.orders, id)
  if not record then
    id = ""
    break
  end
  found[#found + 1] = { id, record }
  id = orders.head(record)
end
return reply("ok", { redis.call("EXISTS", key.lease) == 1, gate.deferred_ms, id, found })
