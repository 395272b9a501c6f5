-- The line's hash has each entrant under "b" and the buyer's id, and each ticket under "n" and its number.
-- A record has `ticket`, then `number` once the ledger has it, and `turn_ends_ms` once its turn has come.
local forms = require("forms")
local hashes = require("hashes")
local entrants = {}

function entrants.read(buyer_id)
  local record = redis.call("HGET", key.line, "b" .. buyer_id)
  return record and forms.read(record) or nil
end

-- Adds the entrant's names and values to a list of fields for the hash.
function entrants.write(fields, buyer_id, entrant)
  local last = #fields
  fields[last + 1], fields[last + 2] = "b" .. buyer_id, cmsgpack.pack(FORM, entrant)
  if entrant.number then
    fields[last + 3], fields[last + 4] = "n" .. entrant.number, entrant.ticket
  end
  return fields
end

function entrants.save(fields)
  local new = hashes.set(key.line, fields)
  if new > 0 then
    redis.call("HINCRBY", key.gate, "line_fields", new)
  end
end

return entrants
