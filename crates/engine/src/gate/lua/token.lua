-- Says whether tokens may be issued now. The first call after the opening draws the key that tags them.
-- ARGV: replid, a random key
-- Reply: entry, then "open" or a refusal, the time, the key, whether the sale has a line
local gate = shared.gate()
local entry = shared.entry(gate, "buyer")
if entry ~= "ok" then
  return { entry }
end

local now_ms = shared.now_ms()
local refusal = shared.sale_refusal(gate, now_ms)
if not refusal and gate.token_key == "" then
  gate.token_key = ARGV[2]
  redis.call("HSET", key.gate, "key", gate.token_key)
end
return { entry, refusal or "open", now_ms, gate.token_key, gate.rules.line and 1 or 0 }
