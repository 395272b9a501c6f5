-- Put before every script of a sale. ARGV[1] is always the master_replid that the caller's connection read.
local key = {
  gate = KEYS[1],
  orders = KEYS[2],
  buyers = KEYS[3],
  claims = KEYS[4],
  lease = KEYS[5],
  rates = KEYS[6],
  line = KEYS[7],
}
local shared = { items = {}, buyers = {} }

function shared.now_ms()
  local time = redis.call("TIME")
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

function shared.gate()
  local fields =
    redis.call("HMGET", key.gate, "phase", "replid", "epoch", "version", "rules", "key", "left", "pending", "held")
  return {
    phase = fields[1] or "missing",
    -- Another replication id means that Redis may have gone back in time.
    trust = (not fields[2] or fields[2] == ARGV[1]) and "ok" or "foreign",
    epoch = tonumber(fields[3]) or 0,
    version = tonumber(fields[4]) or 0,
    rules = fields[5] and cjson.decode(fields[5]),
    token_key = fields[6] or "",
    left = tonumber(fields[7]) or 0,
    pending = tonumber(fields[8]) or 0,
    held = tonumber(fields[9]) or 0,
  }
end

-- "ok", or why `caller` (buyer or operator) gets no answer from this gate.
function shared.entry(gate, caller)
  if caller == "buyer" and gate.rules and gate.rules.hidden then
    return "hidden"
  end
  return gate.phase == "open" and gate.trust or "closed"
end

function shared.window_refusal(rules, now_ms)
  return (now_ms < rules.starts_ms and "not_started")
    or (now_ms >= rules.ends_ms and "ended")
    or (rules.paused and "paused")
end

-- `units` is an item, or the gate with its totals.
function shared.shortage(units, rules)
  return (units.held > 0 or (rules.has_holds and units.pending > 0)) and "all_held" or "sold_out"
end

function shared.sale_refusal(gate, now_ms)
  return shared.window_refusal(gate.rules, now_ms) or (gate.left == 0 and shared.shortage(gate, gate.rules))
end

-- A drain that holds the lease needs no bell, and any other needs at most ten a second.
function shared.should_ring(now_ms)
  if redis.call("EXISTS", key.lease) == 1 then
    return false
  end
  local is_due = math.abs(now_ms - (redis.call("HGET", key.gate, "rung_ms") or 0)) >= 100
  return is_due and redis.pcall("HSET", key.gate, "rung_ms", string.format("%d", now_ms))
end

-- Pending claims can exceed a stock that was cut.
function shared.available(item)
  return math.max(0, item.stock - item.pending - item.held - item.sold)
end

-- Items and buyers are working copies until `save`. An item that is not on offer has the price "-".
function shared.item(sku)
  local item = shared.items[sku]
  if not item then
    local record = redis.call("HGET", key.gate, "item:" .. sku) or "- 0 0 0 0"
    local price, stock, pending, held, sold = string.match(record, "^(%S+) (%S+) (%S+) (%S+) (%S+)$")
    item = { price = price, stock = stock + 0, pending = pending + 0, held = held + 0, sold = sold + 0 }
    item.before = { left = shared.available(item), pending = item.pending, held = item.held }
    shared.items[sku] = item
  end
  return item
end

-- One argument of each row, where rows start at ARGV[first] and are `width` long.
function shared.column(first, width)
  local column = {}
  for row = 1, math.floor((#ARGV - first) / width) + 1 do
    column[row] = ARGV[first + (row - 1) * width]
  end
  return column
end

-- A field of `hash` for each name, or false. One call for all costs much less than a call for each.
function shared.fields(hash, names)
  return #names > 0 and redis.call("HMGET", hash, unpack(names)) or {}
end

-- Gives the working copies by id. `newest` is the id of a buyer's latest order, whose record names the one before it.
function shared.read_buyers(ids)
  local buyers = shared.buyers
  for index, record in ipairs(shared.fields(key.buyers, ids)) do
    if record then
      local pending, kept, lapsed, last_ms, newest = string.match(record, "^([^ ]+) ([^ ]+) ([^ ]+) ([^ ]+) (.*)")
      buyers[ids[index]] =
        { pending = pending + 0, kept = kept + 0, lapsed = lapsed + 0, last_ms = last_ms, newest = newest }
    else
      buyers[ids[index]] = { pending = 0, kept = 0, lapsed = 0, last_ms = "0", newest = "" }
    end
  end
  return buyers
end

-- Gives the id of the buyer's order before this one, and the order as record.rs writes it.
function shared.split(record)
  return string.match(record, "^(%x*)\t(.*)$")
end

-- Gives the standing, quantity and sku of the order that starts at `position`.
function shared.terms(text, position)
  local standing, quantity, sku = string.match(text, "^(%l+)\t(%d+)\t([^\t]*)\t", position)
  return standing, quantity + 0, sku
end

-- Counts an order in (sign 1) or out (sign -1).
function shared.count(buyer, sign, standing, quantity, sku)
  buyer.changed = true
  if standing == "lapsed" then
    buyer.lapsed = buyer.lapsed + sign
  elseif standing ~= "void" then
    local item, share = shared.item(sku), standing == "pending" and "pending" or "kept"
    item[standing] = item[standing] + sign * quantity
    buyer[share] = buyer[share] + sign * quantity
  end
end

-- `orders` alternates ids and records.
function shared.save(gate, orders)
  local buyers, last, fields = {}, 0, {}
  for id, buyer in pairs(shared.buyers) do
    if buyer.changed then
      last = last + 2
      buyers[last - 1] = id
      buyers[last] =
        string.format("%d %d %d %s %s", buyer.pending, buyer.kept, buyer.lapsed, buyer.last_ms, buyer.newest)
    end
  end
  for sku, item in pairs(shared.items) do
    gate.left = gate.left + shared.available(item) - item.before.left
    gate.pending = gate.pending + item.pending - item.before.pending
    gate.held = gate.held + item.held - item.before.held
    fields[#fields + 1] = "item:" .. sku
    fields[#fields + 1] = string.format("%s %d %d %d %d", item.price, item.stock, item.pending, item.held, item.sold)
  end
  if #orders > 0 then
    redis.call("HINCRBY", key.gate, "orders", redis.call("HSET", key.orders, unpack(orders)))
    redis.call("HSET", key.buyers, unpack(buyers))
  end
  redis.call("HSET", key.gate, "left", gate.left, "pending", gate.pending, "held", gate.held, unpack(fields))
end
