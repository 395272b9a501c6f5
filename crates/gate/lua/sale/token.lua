-- Says whether tokens may be issued now. The first call after the opening draws the key that tags them.
-- Args: random_key
-- Reply: refusal, now_ms, token_key, has_line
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
if not refusal and gate.token_key == "" then
  gate.token_key = args.random_key
  redis.call("HSET", key.gate, "key", gate.token_key)
end
return reply("ok", { refusal = refusal, now_ms = now_ms, token_key = gate.token_key, has_line = gate.rules.line })
