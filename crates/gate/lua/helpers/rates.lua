-- The limits on how fast purchases come. GCRA: a rate is one number, the time at which its bucket will be full again.
local rates = {}
local full_at_ms = {}

-- Gives the wait for the next unit, and the time of a full bucket once that unit is taken.
local function meter(name, rate, longest_wait_ms, now_ms)
  local full_ms = math.max(now_ms, full_at_ms[name] or tonumber(redis.call("HGET", key.rates, name)) or 0)
  -- No purchases can have put it this far off, so the clock has stepped back or the rate was raised.
  if full_ms > now_ms + (rate.burst + 1) * rate.interval_ms + longest_wait_ms then
    full_ms = now_ms
  end
  return math.max(0, math.ceil(full_ms - now_ms - (rate.burst - 0.999) * rate.interval_ms)), full_ms + rate.interval_ms
end

-- Gives a refusal and when to try again, or else nil and the wait. Only a claim that passes all three limits uses any.
function rates.pass(rules, buyer, address, now_ms)
  local repeat_wait_ms = buyer.last_ms + rules.repeat_ms - now_ms
  if repeat_wait_ms > 0 and repeat_wait_ms <= rules.repeat_ms then
    return "too_fast", repeat_wait_ms
  end
  local address_wait_ms, address_full_ms, wait_ms, full_ms = 0, nil, 0, nil
  if rules.address then
    address_wait_ms, address_full_ms = meter("from " .. address, rules.address, 0, now_ms)
    if address_wait_ms > 0 then
      return "too_fast", address_wait_ms
    end
  end
  if rules.bucket then
    wait_ms, full_ms = meter("sale", rules.bucket, rules.wait_ms, now_ms)
    if wait_ms > rules.wait_ms then
      return "too_busy", wait_ms - rules.wait_ms
    end
    full_at_ms.sale = full_ms
  end
  if address_full_ms then
    full_at_ms["from " .. address] = address_full_ms
  end
  return nil, wait_ms
end

function rates.save(now_ms)
  for name, full_ms in pairs(full_at_ms) do
    redis.call("HSET", key.rates, name, string.format("%.4f", full_ms))
    local life_ms = math.ceil(full_ms - now_ms)
    if redis.call("PTTL", key.rates) < life_ms then
      redis.call("PEXPIRE", key.rates, string.format("%d", life_ms))
    end
  end
end

return rates
