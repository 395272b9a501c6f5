#!lua flags=allow-oom
-- Stops the gate from taking claims. A sealed gate may catch up later; a condemned one is built again from nothing.
-- Args: phase ("sealed" or "condemned")
local gates = require("gates")

local gate = gates.read()
gates.set_phase(gate.form, (gate.phase == "condemned" or gate.phase == "missing") and "condemned" or args.phase)
return reply("ok")
