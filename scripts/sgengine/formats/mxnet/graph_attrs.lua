-- The attributes of a symbol file itself. MXNet loads only those that name their type, as in ["int", 10901].
local core = require("sgengine.core")
local fields = require("sgengine.util.fields")
local json = require("sgengine.util.json")
local tables = require("sgengine.util.tables")

local graph_attrs = {}

-- It lists the attributes that were set without a type, so that they read back as they were given.
local PLAIN_KEYS = "sgengine_plain_attrs"

---@param value any
---@return "str"|"int"|nil
local function type_of(value)
  if math.type(value) == "integer" and value >= -2 ^ 31 and value < 2 ^ 31 then return "int" end
  return not fields.text_fault("", value) and "str" or nil
end

---@param value any
---@return boolean
local function is_typed(value)
  if fields.list_fault("", value) or #value ~= 2 then return false end
  local item_type = type(value[1]) == "string" and value[1]:match("^list_(.*)")
  if not item_type then return value[1] == type_of(value[2]) end
  if fields.list_fault("", value[2]) or item_type ~= "int" and item_type ~= "str" then return false end
  for _, item in ipairs(value[2]) do
    if type_of(item) ~= item_type then return false end
  end
  return true
end

---@param graph sg.Graph
---@return table<string, any> attrs
---@return table<string, true> is_plain
local function read_all(graph)
  local attrs, is_json = core.graph_attrs(graph)
  for key in pairs(is_json) do
    attrs[key] = json.decode(attrs[key])
  end
  local listed = is_typed(attrs[PLAIN_KEYS]) and attrs[PLAIN_KEYS][1] == "list_str" and attrs[PLAIN_KEYS][2]
  if listed then attrs[PLAIN_KEYS] = nil end
  return attrs, tables.set(listed or {})
end

---@param graph sg.Graph
---@return table<string, any>
function graph_attrs.read(graph)
  local attrs, is_plain = read_all(graph)
  for key in pairs(is_plain) do
    if is_typed(attrs[key]) then attrs[key] = attrs[key][2] end
  end
  return attrs
end

---@param graph sg.Graph
---@param key string
---@param value any
---@return string? fault
function graph_attrs.set(graph, key, value)
  local plain_type, is_plain = type_of(value), select(2, read_all(graph))
  if key == PLAIN_KEYS then return ("expected another key than '%s'"):format(key) end
  if key == "mxnet_version" and not (plain_type == "int" or is_typed(value) and value[1] == "int") then
    return "expected mxnet_version to be a whole number; without one, the file would be upgraded as an old one"
  end
  if not (value == nil or plain_type or is_typed(value)) then
    return 'expected text, a whole number of 32 bits, or a type with its value, as in { "list_int", { 1, 2 } }'
  end
  core.set_graph_attr(graph, key, value and json.encode(plain_type and { plain_type, value } or value))
  is_plain[key] = plain_type and true
  core.set_graph_attr(graph, PLAIN_KEYS, next(is_plain) and json.encode({ "list_str", tables.sorted_keys(is_plain) }))
end

return graph_attrs
