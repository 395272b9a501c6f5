-- One moment's picture of the sale.
-- ARGV: replid, caller
-- Reply: entry, then, if the settings are known: "open" or a refusal, the time, the settings, the number of orders,
--   the backlog, the stream ids of its oldest and newest claims, and pairs of fields: item:<sku> and count:<outcome>
local gate = shared.gate()
local entry = shared.entry(gate, ARGV[2])
if entry == "hidden" or not gate.rules then
  return { entry }
end

local now_ms = shared.now_ms()
local oldest = redis.call("XRANGE", key.claims, "-", "+", "COUNT", 1)[1]
local newest = redis.call("XREVRANGE", key.claims, "+", "-", "COUNT", 1)[1]
local reply = {
  entry,
  entry == "ok" and (shared.sale_refusal(gate, now_ms) or "open") or "recovering",
  now_ms,
  redis.call("HGET", key.gate, "settings"),
  redis.call("HLEN", key.orders),
  redis.call("XLEN", key.claims),
  oldest and oldest[1] or false,
  newest and newest[1] or false,
}
local fields = redis.call("HGETALL", key.gate)
for index = 1, #fields, 2 do
  if string.find(fields[index], ":", 1, true) then
    reply[#reply + 1] = fields[index]
    reply[#reply + 1] = fields[index + 1]
  end
end
return reply
