-- Reads orders by id.
-- Args: caller, ids
-- Reply: whether a drain holds the lease, and a record or "" for each id
local gates = require("gates")
local hashes = require("hashes")

local gate = gates.read()
local verdict = gates.verdict(gate, args.caller)
if verdict ~= "ok" then
  return reply(verdict)
end

local records = hashes.get(key.orders, args.ids)
for index = 1, #records do
  records[index] = records[index] or ""
end
return reply("ok", { redis.call("EXISTS", key.lease) == 1, records })
