-- Put before every script that serves all sales. ARGV[1] is always the master_replid that the caller's connection read.
local key = {
  replid = KEYS[1],
  sales = KEYS[2],
  listed = KEYS[3],
  wanted = KEYS[4],
  drain = KEYS[5],
  notify = KEYS[6],
  drain_rung = KEYS[7],
  notify_rung = KEYS[8],
}
local shared = {}

-- Only a catalogue that was filled on this very server can say that a sale does not exist.
function shared.trust()
  local replid = redis.call("GET", key.replid)
  return (not replid and "closed") or (replid == ARGV[1] and "ok") or "foreign"
end
