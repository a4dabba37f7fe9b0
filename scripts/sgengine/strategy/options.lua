-- Joins the options that a user gives with the defaults that a partitioner declares.
local attr_text = require("sgengine.util.attr_text")
local mistakes = require("sgengine.strategy.mistakes")
local spelling = require("sgengine.util.spelling")
local tables = require("sgengine.util.tables")

local options = {}

local DESCRIPTIONS = { boolean = "true or false", number = "a number", list = "a list", string = "a string" }

---@param value any
---@return string
local function type_of(value) return type(value) == "table" and "list" or type(value) end

---So that a strategy that changes its options leaves no trace for the next run.
---@param value any
---@return any
local function copy(value)
  return type(value) == "table" and not getmetatable(value) and tables.merge({}, value) or value
end

---@param key string
---@param given any
---@param default any
---@return any
local function convert(key, given, default)
  local wanted, value = type_of(default), given
  if type(given) == "string" then value = attr_text.read(given, wanted) end
  if type_of(value) ~= wanted then
    value = nil
  elseif math.type(default) == "integer" then
    value = math.tointeger(value)
  elseif wanted == "number" then
    value = value + 0.0
  end
  if value ~= nil then return value end
  local description = math.type(default) == "integer" and "a whole number" or DESCRIPTIONS[wanted] or "a " .. wanted
  error(("option '%s': expected %s, got '%s'"):format(key, description, given), 0)
end

---@param defaults table<string, any>? nil if none are declared, which allows any option
---@param given table<string, any>
---@return table<string, any>
function options.resolve(defaults, given)
  local resolved = {}
  for key, default in pairs(defaults or {}) do
    resolved[key] = copy(default)
  end
  for _, key in ipairs(tables.sorted_keys(given)) do
    if not defaults then
      resolved[key] = given[key]
    elseif defaults[key] == nil then
      error(("unknown option '%s'; %s"):format(key, spelling.advice(key, defaults)), 0)
    else
      resolved[key] = convert(key, given[key], defaults[key])
    end
  end
  return defaults and setmetatable(resolved, mistakes.DECLARED_OPTIONS) or resolved
end

return options
