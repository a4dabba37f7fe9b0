-- Checks the tables and arguments that users pass. A type is written like "string or table".
local spelling = require("sgengine.spelling")
local tables = require("sgengine.tables")

local fields = {}

---@param name string
---@param value any
---@param expected string
---@return string? fault
function fields.type_fault(name, value, expected)
  if expected:find(type(value), 1, true) then return nil end
  return ("expected %s to be a %s, got %s"):format(name, expected, type(value))
end

---@param given table
---@param types table<string, string> the known fields
---@return string? fault about the first field that is unknown or of the wrong type
function fields.fault(given, types)
  for _, key in ipairs(tables.sorted_keys(given)) do
    if not types[key] then return ("unknown field '%s'; %s"):format(key, spelling.advice(key, types)) end
    local fault = fields.type_fault(key, given[key], types[key])
    if fault then return fault end
  end
  return nil
end

---A name or attribute must be text that every reader of the saved file accepts.
---@param name string
---@param value any
---@return string? fault
function fields.text_fault(name, value)
  if type(value) ~= "string" then return fields.type_fault(name, value, "string") end
  if not utf8.len(value) then return ("expected %s to be UTF-8 text"):format(name) end
  local control = value:match("[\0-\8\11\12\14-\31]")
  return control and ("%s holds the control character %d, which MXNet cannot read"):format(name, control:byte())
end

---Raises at the line that called `caller`.
---@param caller string
---@param name string
---@param value any
---@param expected string
function fields.check_argument(caller, name, value, expected)
  local fault = fields.type_fault(name, value, expected)
  if fault then error(caller .. ": " .. fault, 3) end
end

---The same for an optional table of settings.
---@param caller string
---@param settings any
---@param types table<string, string>
function fields.check_settings(caller, settings, types)
  if settings == nil then return end
  local fault = fields.type_fault("the settings", settings, "table") or fields.fault(settings, types)
  if fault then error(caller .. ": " .. fault, 3) end
end

return fields
