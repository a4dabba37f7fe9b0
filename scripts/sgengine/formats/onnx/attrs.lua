-- The typed attributes of ONNX nodes.
local attr_text = require("sgengine.util.attr_text")
local core = require("sgengine.core")
local fields = require("sgengine.util.fields")

local attrs = {}

---@param record sg.core.OpRecord
---@param graph sg.Graph
---@return integer opset math.maxinteger, for the newest, if the operator is of another domain
function attrs.opset_for(record, graph)
  local opset = core.versions(graph)
  return record.name:find("^onnx:") and opset > 0 and opset or math.maxinteger
end

---@param entry { first_opset: integer?, last_opset: integer? }
---@param opset integer
---@return boolean
function attrs.is_current(entry, opset)
  return opset >= (entry.first_opset or 0) and opset <= (entry.last_opset or opset)
end

---Text is read as the type that the operator declares, or else as it looks.
---@param graph sg.Graph
---@param op string
---@param key string
---@param text string
---@return any value
---@return string type_name
function attrs.read(graph, op, key, text)
  local type_name = core.param_type(graph, op, key)
  if not type_name and text:find("^[[(]") then type_name = "list" end
  type_name = type_name or tonumber(text) and "number" or "string"
  return attr_text.read(text, type_name), type_name
end

local SINGLE_TYPES = { integer = "int", float = "float", string = "string", ["sg.Tensor"] = "tensor" }

---@param value any
---@return string? type_name nil if ONNX has none for it
local function type_of(value)
  if type(value) ~= "table" then
    return SINGLE_TYPES[math.type(value) or type(value)] or SINGLE_TYPES[getmetatable(value)]
  end
  if fields.list_fault("", value) then return nil end
  local found = {}
  for _, item in ipairs(value) do
    found[math.type(item) or type(item)] = true
  end
  local numbers = found.float and "floats" or found.integer and "ints"
  found.float, found.integer = nil, nil
  if not next(found) then return numbers or "ints" end
  found.string = nil
  return not numbers and not next(found) and "strings" or nil
end

local IS_OWN_TYPE = {
  int = true, float = true, string = true, tensor = true, ints = true, floats = true, strings = true,
}

---@param value any
---@param type_name string?
---@return boolean fits true too where that cannot be told
function attrs.fits(value, type_name)
  local given = type_of(value)
  if not IS_OWN_TYPE[type_name] or given == type_name or value == true and type_name == "tensor" then return true end
  if type(value) == "table" and not next(value) then return type_name == "floats" or type_name == "strings" end
  return given == "int" and type_name == "float" or given == "ints" and type_name == "floats"
end

---@param value any a number, or a list of them
---@return number? number the first that is finite, but infinite as a float32
local function overflowing(value)
  for _, number in ipairs(type(value) == "table" and value or { value }) do
    local is_finite = math.abs(number) < math.huge
    if is_finite and math.abs(core.new_tensor({}, "float32", number)[1]) == math.huge then return number end
  end
  return nil
end

---@param graph sg.Graph
---@param op string
---@param key string
---@param value any
---@return string? bytes for the engine
---@return string? fault
function attrs.encode(graph, op, key, value)
  if type(value) == "boolean" then value = value and 1 or 0 end
  local declared = core.param_type(graph, op, key)
  if declared == "graph" then return nil, ("expected '%s' to be left alone; set_body changes a body"):format(key) end
  if not (type_of(value) and attrs.fits(value, declared)) then
    local expected = IS_OWN_TYPE[declared] and declared or "a number, string, tensor or list of numbers or strings"
    return nil, ("expected attribute '%s' to be %s"):format(key, expected)
  end
  local type_name = IS_OWN_TYPE[declared] and declared or assert(type_of(value))
  local too_large = type_name:find("^float") and overflowing(value)
  if too_large then return nil, ("expected attribute '%s' to fit in float32, got %s"):format(key, too_large) end
  return core.encode_attr(graph, key, type_name, value)
end

---The tensor of a Constant node.
---@param node sg.Node
---@return sg.Tensor?
function attrs.constant(node)
  local key, value = next(node.attrs)
  if getmetatable(value) == "sg.Tensor" then return value end
  local dtype = ({ value_int = "int64", value_float = "float32" })[(key or ""):gsub("s$", "")]
  if not dtype or value == true or type(value) == "string" then return nil end
  return core.new_tensor({ type(value) == "table" and #value or nil }, dtype, value)
end

return attrs
