-- Reads a page of the line's frozen list.
-- Args: first (a ticket's number), count
-- Reply: the line (JSON), and the tickets
local gates = require("gates")
local hashes = require("hashes")

local gate = gates.read()
local verdict = gates.verdict(gate, "buyer")
if verdict ~= "ok" or not gate.rules.line then
  return reply(verdict == "ok" and "no_line" or verdict)
end

local line, fields = redis.call("HGET", key.gate, "line"), {}
for number = args.first, math.min(args.first + args.count, tonumber(cjson.decode(line).shuffled) or 0) - 1 do
  fields[#fields + 1] = "n" .. number
end
return reply("ok", { line, hashes.get(key.line, fields) })
