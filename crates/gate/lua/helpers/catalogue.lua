local catalogue = {}

-- Each set holds "", which no sale is called, so that its loss shows.
function catalogue.has_its_sets()
  return redis.call("ZSCORE", key.sales, "") and redis.call("ZSCORE", key.listed, "")
end

-- Only a catalogue that was filled on this very server can say that a sale does not exist.
function catalogue.trust()
  local filled_on = redis.call("GET", key.replid)
  local is_whole = filled_on and catalogue.has_its_sets()
  return (not is_whole and "closed") or (filled_on == replid and "ok") or "foreign"
end

return catalogue
