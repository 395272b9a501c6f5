-- Why nobody can buy at this moment. Each gives a problem's code, or false.
local refusals = {}

function refusals.of_window(rules, now_ms)
  return (now_ms < rules.starts_ms and "not_started")
    or (now_ms >= rules.ends_ms and "ended")
    or (rules.paused and "paused")
end

-- `units` is an item with none left, or the gate with its totals.
function refusals.of_shortage(units, rules)
  local will_be_held = rules.has_holds and units.pending > 0 and units.price ~= 0
  return (units.held > 0 or will_be_held) and "all_held" or "sold_out"
end

function refusals.of_sale(gate, now_ms)
  return refusals.of_window(gate.rules, now_ms) or (gate.left == 0 and refusals.of_shortage(gate, gate.rules))
end

return refusals
