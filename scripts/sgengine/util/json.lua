-- JSON to and from Lua tables. Nothing that is saved goes through cjson: it writes [] as {}, uses
-- escapes that MXNet refuses, and orders keys differently in each process.
local attr_text = require("sgengine.util.attr_text")
local core = require("sgengine.core")
local tables = require("sgengine.util.tables")

-- `NULL` is for json.encode.
local json = { NULL = function() end }

local MOST_DEPTH = 256

-- Where a symbol file has an object, which an empty table cannot show.
local OBJECT_KEYS = { attrs = true, attr = true, param = true }

---cjson makes every number a float.
---@param value any
---@return any
local function restore_integers(value)
  if type(value) == "number" then return math.tointeger(value) or value end
  if type(value) == "table" then
    for key, item in pairs(value) do
      value[key] = restore_integers(item)
    end
  end
  return value
end

---@param text string
---@return any
function json.decode(text)
  -- It is required here so that a run that decodes nothing starts without it.
  return restore_integers(require("cjson").decode(text))
end

---@param value any
---@param key any that it stands under
---@param depth integer
---@return string
local function encode(value, key, depth)
  if math.type(value) == "float" then value = math.tointeger(value) or value end
  if math.type(value) == "integer" then return tostring(value) end
  if type(value) ~= "table" then return require("cjson").encode(value) end
  if depth > MOST_DEPTH then core.fail(("expected tables nested at most %d deep"):format(MOST_DEPTH)) end
  local keys = tables.sorted_keys(value)
  if #keys == #value and (keys[1] or not OBJECT_KEYS[key]) then
    return "[" .. table.concat(tables.map(value, function(item) return encode(item, nil, depth + 1) end), ",") .. "]"
  end
  local members = tables.map(
    keys,
    function(name) return encode(tostring(name), nil, depth) .. ":" .. encode(value[name], name, depth + 1) end
  )
  return "{" .. table.concat(members, ",") .. "}"
end

---JSON has no need to escape these, but a terminal would obey them.
---@param text string JSON
---@return string
function json.visible(text)
  if not (text:find("\127", 1, true) or text:find("\194", 1, true)) then return text end
  local function escape(character) return ("\\u%04x"):format(character:byte(-1)) end
  return (text:gsub("\127", escape):gsub("\194[\128-\159]", escape))
end

local OBJECT = {}

---@generic T: table
---@param members T
---@return T members which json.encode now writes as an object, even if there are none
function json.object(members) return setmetatable(members, OBJECT) end

---For a file that a user may have edited.
---@param text string
---@param name string for messages
---@return any value which json.encode writes as it was
function json.read(text, name) return core.read_json(text, name, OBJECT) end

---@param value any
---@return boolean
function json.is_list(value)
  return type(value) == "table" and (value[1] ~= nil or not next(value) and getmetatable(value) ~= OBJECT)
end

---@param value any
---@return string
local function spell(value)
  local kind = type(value)
  if kind == "string" then return core.quote(value) end
  if kind == "number" then
    if math.type(value) == "integer" then return tostring(value) end
    return value % 1 == 0 and ("%.0f"):format(value) or attr_text.write(value) --[[@as string]]
  end
  if kind ~= "table" then return kind == "boolean" and tostring(value) or "null" end
  if json.is_list(value) then return "[" .. table.concat(tables.map(value, spell), ", ") .. "]" end
  local members = tables.sorted_keys(value)
  for position, key in ipairs(members) do
    members[position] = core.quote(key) .. ": " .. spell(value[key])
  end
  return "{" .. table.concat(members, ", ") .. "}"
end

---For data of our own making, whose empty tables are lists. Keys are sorted.
---@param value any
---@return string
function json.encode(value) return json.visible(spell(value)) end

---@param symbol table
---@return string text for the engine to read, with sorted keys
function json.encode_symbol(symbol) return encode(symbol, "attrs", 1) end

return json
