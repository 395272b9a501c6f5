#!lua flags=allow-oom
-- Tells a worker how the gate stands, with its oldest messages. Given an owner, it first takes or renews the lease.
-- Args: owner (optional), lease_ms, count (of messages), start (a message's id, or "-")
-- Reply: the verdict "leased" if another owner has it. Or else form, phase, epoch, version, is_damaged, backlog, now_ms,
--   failing_since_ms and messages
local clock = require("clock")
local gates = require("gates")
local losses = require("losses")
local timers = require("timers")

local gate = gates.read()
if args.owner then
  if redis.call("GET", key.lease) ~= args.owner and timers.is_running(key.lease, args.lease_ms) then
    return reply("leased")
  end
  redis.call("SET", key.lease, args.owner, "PX", args.lease_ms)
end

local backlog = redis.call("XLEN", key.claims)
-- The last is the sign of a claim that was lost, or could not be read.
local is_damaged = gate.form == FORM
  and (losses.are_found(gate) or (gate.phase == "open" and backlog == 0 and gate.pending ~= 0))

local reads_messages = backlog > 0 and args.count > 0
return reply(gate.trust, {
  form = gate.form,
  phase = gate.phase,
  epoch = gate.epoch,
  version = gate.version,
  is_damaged = is_damaged,
  backlog = backlog,
  now_ms = clock.now_ms(),
  failing_since_ms = tonumber(redis.call("HGET", key.gate, "failing_since_ms")),
  messages = reads_messages and redis.call("XRANGE", key.claims, args.start, "+", "COUNT", args.count) or {},
})
