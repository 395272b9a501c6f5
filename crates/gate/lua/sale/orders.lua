-- Reads orders by id.
-- Args: caller, ids
-- Reply: whether a drain holds the lease, deferred_ms, and a record or "" for each id
local gates = require("gates")
local hashes = require("hashes")
local losses = require("losses")

local gate = gates.read()
local verdict = gates.verdict(gate, args.caller)
if verdict ~= "ok" then
  return reply(verdict)
end

local records = hashes.get(key.orders, args.ids)
for index = 1, #records do
  if not records[index] and args.caller == "buyer" then
    losses.expect_none(gate)
  end
  records[index] = records[index] or ""
end
return reply("ok", { redis.call("EXISTS", key.lease) == 1, gate.deferred_ms, records })
