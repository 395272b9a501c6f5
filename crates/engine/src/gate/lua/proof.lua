-- Reads a page of the line's frozen list.
-- ARGV: replid, the first number, how many
-- Reply: entry, the line's state, then the tickets
local gate = shared.gate()
local entry = shared.entry(gate, "buyer")
if entry ~= "ok" or not gate.rules.line then
  return { entry == "ok" and "no_line" or entry }
end

local state, fields = redis.call("HGET", key.gate, "line"), {}
for number = ARGV[2] + 0, math.min(ARGV[2] + ARGV[3], tonumber(cjson.decode(state).shuffled) or 0) - 1 do
  fields[#fields + 1] = "n" .. number
end
return { entry, state, shared.fields(key.line, fields) }
