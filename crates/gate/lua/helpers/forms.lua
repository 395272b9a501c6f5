-- A record is a run of MessagePack values, of which the first is the number of its form.
local forms = {}

function forms.expect(form)
  if form ~= FORM then
    local is_later = type(form) == "number" and form > FORM and form <= LAST_POSSIBLE_FORM
    local fault = is_later and "LATERFORM" or "DAMAGED"
    error(redis.error_reply(fault .. " found " .. tostring(form) .. " where this release reads form " .. FORM))
  end
end

-- For a record whose fields are one map.
function forms.read(record)
  local form, fields = cmsgpack.unpack(record)
  forms.expect(form)
  return fields
end

return forms
