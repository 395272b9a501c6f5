#!lua flags=allow-oom
-- Forgets messages that the ledger has recorded. An open gate must have copied their rows first.
-- Args: epoch, version (the one that holds them), keep_from (a message's id)
local gates = require("gates")

local gate = gates.read()
if gate.epoch == args.epoch and (gate.phase ~= "open" or gate.version >= args.version) then
  redis.call("XTRIM", key.claims, "MINID", args.keep_from)
end
return reply("ok")
