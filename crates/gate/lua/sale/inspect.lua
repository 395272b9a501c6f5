#!lua flags=allow-oom
-- Tells a worker how the gate stands, with its oldest messages. Given an owner, it first takes or renews the lease.
-- Args: owner (optional), lease_ms, count (of messages), start (a message's id, or "-")
-- Reply: the verdict "leased" if another owner has it. Or else form, phase, epoch, version, is_damaged, backlog, now_ms
--   and messages
local clock = require("clock")
local gates = require("gates")

local gate = gates.read()
if args.owner and not redis.call("SET", key.lease, args.owner, "NX", "PX", args.lease_ms) then
  if redis.call("GET", key.lease) ~= args.owner then
    return reply("leased")
  end
  redis.call("PEXPIRE", key.lease, args.lease_ms)
end

local backlog, orders = redis.call("XLEN", key.claims), redis.call("HLEN", key.orders)
-- Signs that one key was lost without the others, or that a claim could not be read.
local is_damaged = orders ~= gate.orders
  or (orders > 0 and redis.call("EXISTS", key.buyers) == 0)
  or (redis.call("HEXISTS", key.gate, "has_entrants") > redis.call("HEXISTS", key.line, "n0"))
  or (gate.phase == "open" and backlog == 0 and gate.pending ~= 0)

local reads_messages = backlog > 0 and args.count > 0
return reply(gate.trust, {
  form = gate.form,
  phase = gate.phase,
  epoch = gate.epoch,
  version = gate.version,
  is_damaged = is_damaged,
  backlog = backlog,
  now_ms = clock.now_ms(),
  messages = reads_messages and redis.call("XRANGE", key.claims, args.start, "+", "COUNT", args.count) or {},
})
