-- Says whether tokens may be issued now. An open sale that has no key to tag them with takes the first that is offered.
-- Args: nil, or a random key
-- Reply: refusal, now_ms, token_key, has_line, is_ample
local clock = require("clock")
local gates = require("gates")
local refusals = require("refusals")

local gate = gates.read()
local verdict = gates.verdict(gate, "buyer")
if verdict ~= "ok" then
  return reply(verdict)
end

local now_ms = clock.now_ms()
local refusal = refusals.of_sale(gate, now_ms) or nil
if not refusal and gate.token_key == "" and args then
  gate.token_key = args
  redis.call("HSET", key.gate, "key", gate.token_key)
end
return reply("ok", {
  refusal = refusal,
  now_ms = now_ms,
  token_key = gate.token_key,
  has_line = gate.rules.line,
  is_ample = gate.left >= 1000 and gate.rules.ends_ms - now_ms >= 1000,
})
