-- Tells a worker how the gate stands, with its oldest claims. Given an owner, it first takes or renews the lease.
-- ARGV: replid, owner or "", the lease's life in ms, how many claims, the stream id to read from
-- Reply: "leased" if another owner has it; or else trust, phase, epoch, version, whether it is damaged, the backlog,
--   the time, then pairs of stream id and claim
local owner = ARGV[2]
if owner ~= "" and not redis.call("SET", key.lease, owner, "NX", "PX", ARGV[3]) then
  if redis.call("GET", key.lease) ~= owner then
    return { "leased" }
  end
  redis.call("PEXPIRE", key.lease, ARGV[3])
end

local gate, backlog, orders = shared.gate(), redis.call("XLEN", key.claims), redis.call("HLEN", key.orders)
-- Signs that one key was lost without the others, or that a claim could not be read.
local is_damaged = orders ~= (tonumber(redis.call("HGET", key.gate, "orders")) or 0)
  or (orders > 0 and redis.call("EXISTS", key.buyers) == 0)
  or (redis.call("HEXISTS", key.gate, "has_entrants") > redis.call("HEXISTS", key.line, "n0"))
  or (gate.phase == "open" and backlog == 0 and gate.pending ~= 0)

local reply = { gate.trust, gate.phase, gate.epoch, gate.version, is_damaged and 1 or 0, backlog, shared.now_ms() }
if backlog > 0 and ARGV[4] ~= "0" then
  local head = #reply
  for index, entry in ipairs(redis.call("XRANGE", key.claims, ARGV[5], "+", "COUNT", ARGV[4])) do
    reply[head + 2 * index - 1] = entry[1]
    reply[head + 2 * index] = entry[2][2]
  end
end
return reply
