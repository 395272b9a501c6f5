-- Working copies of the buyers. There is a record for each winner, so its fields have no names: new ones go last.
local forms = require("forms")
local hashes = require("hashes")
local buyers = {}

-- Gives the copies by id. `newest` is the id of a buyer's latest order, whose record names the one before it.
function buyers.read(ids)
  local copies = {}
  for index, record in ipairs(hashes.get(key.buyers, ids)) do
    local form, pending, kept, lapsed, last_ms, newest = FORM, 0, 0, 0, 0, ""
    if record then
      form, pending, kept, lapsed, last_ms, newest = cmsgpack.unpack(record)
      forms.expect(form)
    end
    copies[ids[index]] =
      { pending = pending, kept = kept, lapsed = lapsed, last_ms = last_ms, newest = newest, changed = false }
  end
  return copies
end

-- Gives how many were new.
function buyers.save(copies)
  local fields, last = {}, 0
  for id, buyer in pairs(copies) do
    if buyer.changed then
      last = last + 2
      fields[last - 1] = id
      fields[last] = cmsgpack.pack(FORM, buyer.pending, buyer.kept, buyer.lapsed, buyer.last_ms, buyer.newest)
    end
  end
  return hashes.set(key.buyers, fields)
end

return buyers
