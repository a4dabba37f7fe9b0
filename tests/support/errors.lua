-- luassert's error_matches cuts the place off a message, and the place is often what matters.
local assert = require("luassert")

local errors = {}

function errors.message_of(...)
  local ok, message = pcall(...)
  assert.is_false(ok)
  return message
end

return errors
