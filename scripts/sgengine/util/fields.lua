-- Checks the tables and arguments that users pass. A type is written like "string or table".
local attr_text = require("sgengine.util.attr_text")
local core = require("sgengine.core")
local spelling = require("sgengine.util.spelling")
local tables = require("sgengine.util.tables")

local fields = {}

---What the sources of scripts/sgengine start with. Errors and tracebacks pass over their lines.
---@type string
fields.OWN_FOLDER = debug.getinfo(1, "S").source:match("^(.*/)util/") or "@sgengine/"
core.set_own_folder(fields.OWN_FOLDER)

---@param source string as debug.getinfo gives it
---@return boolean
function fields.is_own_source(source) return source:sub(1, #fields.OWN_FOLDER) == fields.OWN_FOLDER end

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
  return control and ("%s holds the control character %d, which a model cannot hold"):format(name, control:byte())
end

---The same for text that must not be empty.
---@param name string
---@param value any
---@return string? fault
function fields.name_fault(name, value)
  return fields.text_fault(name, value) or value == "" and ("expected %s not to be empty"):format(name) or nil
end

---@param name string
---@param value any
---@param type_name string such as "sg.Tensor"
---@return string? fault
function fields.object_fault(name, value, type_name)
  local given = getmetatable(value)
  if given == type_name then return nil end
  return ("expected %s to be an %s, got %s"):format(name, type_name, type(given) == "string" and given or type(value))
end

---A nil in a list would silently cut it short.
---@param name string
---@param value any
---@return string? fault
function fields.list_fault(name, value)
  if type(value) ~= "table" then return ("expected %s to be a list, got %s"):format(name, type(value)) end
  local count = 0
  for _ in pairs(value) do
    count = count + 1
    if value[count] == nil then return ("expected %s to be a list, but entry %d is missing"):format(name, count) end
  end
  return nil
end

---@param name string
---@param value any
---@return string? fault
function fields.names_fault(name, value)
  local fault = fields.list_fault(name, value)
  if fault then return fault end
  for position, item in ipairs(value) do
    fault = fault or fields.type_fault(("entry %d of %s"):format(position, name), item, "string")
  end
  return fault
end

---@param name string
---@param value any
---@return string? text as a file has it
---@return string? fault
function fields.attr_text(name, value)
  local text = attr_text.write(value)
  if not text then return nil, ("expected %s to be a string, number, boolean or list of those"):format(name) end
  return text, fields.text_fault(name, text)
end

---Raises any fault as it is, for a caller that adds the place.
---@param fault string|false|nil
function fields.raise(fault)
  if fault then error(fault, 0) end
end

---Raises any fault at the user's line.
---@param caller string
---@param fault string|false|nil
function fields.check(caller, fault)
  if fault then core.fail(caller .. ": " .. fault) end
end

---@param caller string
---@param name string
---@param value any
---@param expected string
function fields.check_argument(caller, name, value, expected)
  if type(value) ~= expected then fields.check(caller, fields.type_fault(name, value, expected)) end
end

---The same for an optional table of settings.
---@param caller string
---@param settings any
---@param types table<string, string>
function fields.check_settings(caller, settings, types)
  if settings == nil then return end
  fields.check(caller, fields.type_fault("the settings", settings, "table") or fields.fault(settings, types))
end

return fields
