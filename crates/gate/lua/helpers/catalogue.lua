local catalogue = {}

-- Only a catalogue that was filled on this very server can say that a sale does not exist.
function catalogue.trust()
  local filled_on = redis.call("GET", key.replid)
  return (not filled_on and "closed") or (filled_on == replid and "ok") or "foreign"
end

return catalogue
