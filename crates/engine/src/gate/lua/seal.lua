-- Stops the gate from taking claims. A sealed gate may catch up later; a condemned one is built again from nothing.
-- ARGV: replid, "sealed" or "condemned"
if shared.gate().phase ~= "condemned" then
  redis.call("HSET", key.gate, "phase", ARGV[2])
end
return { "ok" }
