-- MXNet keeps every attribute as a string, spelled as Python prints it. This goes both ways.
local attr_text = {}

local BOOLEANS = { ["true"] = true, ["false"] = false, ["1"] = true, ["0"] = false }
local FLOATS = { inf = math.huge, ["+inf"] = math.huge, ["-inf"] = -math.huge, nan = 0 / 0 }
local MOST_DEPTH = 32

-- Each reader gives nil for text that is not of its type.

---@param text string
---@return boolean?
local function read_boolean(text) return BOOLEANS[text:lower()] end

---@param text string
---@return integer?
local function read_integer(text) return math.tointeger(tonumber(text:match("^([-+]?%d+)L?$") or "")) end

---@param text string
---@return number?
local function read_float(text)
  local number = tonumber(text) or FLOATS[text:lower()]
  return number and number + 0.0
end

---@param text string
---@return number?
local function read_number(text) return read_integer(text) or read_float(text) end

---@param text string
---@param read_item fun(text: string): any
---@return table?
local function read_tuple(text, read_item)
  local outermost = {}
  local open = { outermost }
  for token in text:gsub("[][()]", " %0 "):gmatch("[^,%s]+") do
    local list = open[#open]
    if token == "(" or token == "[" then
      open[#open + 1] = {}
      list[#list + 1] = open[#open]
    elseif token == ")" or token == "]" then
      if list == outermost then return nil end
      open[#open] = nil
    else
      local item = token ~= "None" and read_item(token) -- A list cannot hold nil.
      if item == nil then return nil end
      list[#list + 1] = item
    end
  end
  if #open > 1 then return nil end
  return #outermost == 1 and type(outermost[1]) == "table" and outermost[1] or outermost
end

---By the first word of a parameter's type.
---@type table<string, fun(text: string, type_name: string): any>
local readers = {
  boolean = read_boolean,
  int = read_integer,
  long = read_integer,
  float = read_float,
  double = read_float,
  real_t = read_float,
  Shape = function(text) return read_tuple(text, read_integer) end,
  tuple = function(text, type_name)
    return read_tuple(text, (type_name:find("float") or type_name:find("double")) and read_float or read_integer)
  end,
  ints = function(text) return read_tuple(text, read_integer) end,
  floats = function(text) return read_tuple(text, read_float) end,
  strings = function(text) return read_tuple(text, tostring) end,
  number = read_number,
  list = function(text)
    return read_tuple(text, function(item)
      if item == "true" or item == "false" then return item == "true" end
      return read_number(item) or item
    end)
  end,
}

---@param text string
---@param type_name string as the registry has it, or "number", or "list" for one of numbers and words
---@return any value nil if the text is not of that type; the text itself for strings and enumerations
function attr_text.read(text, type_name)
  local read = readers[type_name:match("^[%a_]*")]
  if not read then return text end
  if type_name:find("non-negative", 1, true) and text:find("-", 1, true) then return nil end
  return read(text:match("^%s*(.*%S)") or "", type_name)
end

---@param type_name string
---@return boolean
function attr_text.knows_type(type_name)
  local word = type_name:match("^[%a_]*")
  return readers[word] ~= nil or word == "string" or type_name:find("^{.*'.*}$") ~= nil
end

---@param name string
---@param text string
---@param type_name string
---@return string? fault
function attr_text.fault(name, text, type_name)
  local fits
  if text == "None" and (type_name:find("None") or type_name:find("^Shape") or type_name:find("^tuple")) then
    fits = true
  elseif type_name:find("^{") then
    fits = type_name:find("'" .. text .. "'", 1, true) and not text:find("'")
  else
    fits = attr_text.read(text, type_name) ~= nil
  end
  return not fits and ("expected %s to be %s, got '%s'"):format(name, type_name, text) or nil
end

---The shortest text that reads back as the same float.
---@param number number
---@return string
local function write_float(number)
  if number ~= number then return "nan" end
  local text
  for digits = 15, 17 do
    text = ("%." .. digits .. "g"):format(number)
    if tonumber(text) == number then break end
  end
  text = text:gsub("[^-+0-9a-z]+", ".") -- The locale chooses the decimal mark.
  return text:find("^-?%d+$") and text .. ".0" or text
end

---@param value any
---@param depth? integer
---@return string? text nil unless it is a string, number or boolean, or a list of such values
function attr_text.write(value, depth)
  if type(value) == "string" then return value end
  if type(value) == "boolean" then return value and "True" or "False" end
  if type(value) == "number" then return math.type(value) == "float" and write_float(value) or tostring(value) end
  if type(value) ~= "table" or depth == MOST_DEPTH then return nil end
  local items = {}
  for _ in pairs(value) do
    local item = attr_text.write(value[#items + 1], (depth or 0) + 1)
    if not item then return nil end
    items[#items + 1] = item
  end
  return "(" .. table.concat(items, ", ") .. (#items == 1 and ",)" or ")")
end

return attr_text
