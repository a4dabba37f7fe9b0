-- What the matcher asks about one value or node: whether it is a number, and whether it has a call's attributes.
local attr_text = require("sgengine.util.attr_text")
local axes = require("sgengine.meanings.axes")
local core = require("sgengine.core")
local inference = require("sgengine.inference")
local meanings = require("sgengine.meanings")
local tables = require("sgengine.util.tables")

local conditions = {}

local TOLERANCE = 1e-4
-- These types cannot hold a number that closely.
local WIDER_TOLERANCES = { float16 = 1e-3, bfloat16 = 8e-3 }
local NAMES_AXES = { axis = true, axes = true, new_axes = true }

---@param dtype string?
---@return boolean
local function is_whole(dtype) return dtype ~= nil and (dtype == "bool" or dtype:find("^u?int") ~= nil) end

---Computing a large constant would take long, only to find that it is no number.
---@param value sg.Value
---@return boolean
local function may_be_scalar(value)
  for _, size in ipairs(inference.if_known(value, "shape") or {}) do
    if math.type(size) and size ~= 1 then return false end
  end
  return true
end

---@param value sg.Value
---@return sg.Tensor?
local function scalar_tensor(value)
  if not value.is_constant then return nil end
  if core.input_count(value.node) > 0 and not may_be_scalar(value) then return nil end
  local tensor = inference.unless_mismatched(value.evaluate, value)
  return tensor and #tensor == 1 and tensor or nil
end

---@param operand sg.Value|sg.Node a node stands for the number that it holds
---@return number? number nil unless it is a constant of one element
---@return number? tolerance
function conditions.scalar(operand)
  if getmetatable(operand) == "sg.Node" then return operand.meaning.number, TOLERANCE end
  ---@cast operand sg.Value
  local tensor = scalar_tensor(operand)
  if not tensor then return nil end
  local own = is_whole(tensor.dtype) and assert(core.value_graph(operand)).traits.declares_quantization
    and operand.quantization
  if own then return (tensor[1] - own.zero_points[1]) * own.scales[1], TOLERANCE end
  return tensor[1], is_whole(tensor.dtype) and 0 or WIDER_TOLERANCES[tensor.dtype] or TOLERANCE
end

---@param wanted any
---@param actual any
---@return boolean
local function is_equal(wanted, actual)
  if type(wanted) == "boolean" and type(actual) == "number" then return wanted == (actual ~= 0) end
  if type(wanted) == "number" and type(actual) == "boolean" then return is_equal(actual, wanted) end
  if type(wanted) == "number" and math.type(actual) == "float" then
    return wanted == actual or math.abs(wanted - actual) <= TOLERANCE * math.abs(wanted)
  end
  if type(actual) == "string" and type(wanted) ~= "string" then
    -- The attributes of an operator that the registry lacks are text.
    local read = attr_text.read(actual, ({ table = "list", number = "number", boolean = "boolean" })[type(wanted)])
    return read ~= nil and type(read) ~= "string" and is_equal(wanted, read)
  end
  if type(actual) ~= "table" then return wanted == actual end
  if type(wanted) ~= "table" then return #actual == 1 and is_equal(wanted, actual[1]) end
  if #wanted ~= #actual then return false end
  for position = 1, #wanted do
    if not is_equal(wanted[position], actual[position]) then return false end
  end
  return true
end

---Newer versions of some operators have an input where older ones have an attribute.
---@param node sg.Node
---@param key string
---@return any
local function setting_of(node, key)
  local input = node:input(key)
  if not input then return node:param(key) end
  local tensor = inference.unless_mismatched(input.evaluate, input)
  return tensor and tensor:to_table()
end

---@param node sg.Node a division
---@return boolean holds
---@return string reason
function conditions.divides_exactly(node)
  local rounds = is_whole(inference.if_known(node.outputs[1], "dtype"))
  return not rounds, "it rounds, so it is no part of a longer product; write it as a call of its operator"
end

---A call of a meaning has that meaning's fields as attributes, beside the operator's own.
---@param node sg.Node
---@param call sg.core.Term
---@param key string
---@return any wanted
---@return any actual
local function sides_of(node, call, key)
  local name, wanted = assert(call.op):match("^@(.*)"), call.attrs[key]
  local meaning = name and (meanings.fields_of(name) or {})[key] and node.meaning
  if not meaning then return wanted, setting_of(node, key) end
  local counted
  if NAMES_AXES[key] and math.type(wanted) then
    counted = axes.from_end(wanted, axes.counted_value(meaning, node))
  elseif NAMES_AXES[key] and type(wanted) == "table" then
    counted = (name == "slice" and axes.all_from_end or axes.sorted)(wanted, axes.counted_value(meaning, node))
  end
  return counted or wanted, meaning[key]
end

---@param node sg.Node
---@param call sg.core.Term
---@param options table
---@return any holds
---@return string? reason
function conditions.has_attrs(node, call, options)
  local attrs = assert(call.attrs)
  for _, key in ipairs(tables.sorted_keys(attrs)) do
    if key ~= "where" then
      local wanted, actual = sides_of(node, call, key)
      if not is_equal(wanted, actual) then
        local shown = actual == nil and "none that is known" or attr_text.write(actual) or "another"
        return false, ("expected %s to be %s, got %s"):format(key, attr_text.write(attrs[key]), shown)
      end
    end
  end
  if attrs.where then return attrs.where(node, options) end
  return true
end

---@param attrs table<string, any>
---@return string? fault
function conditions.attrs_fault(attrs)
  for _, key in ipairs(tables.sorted_keys(attrs)) do
    if key == "where" and type(attrs.where) ~= "function" then return "expected where to be a function" end
    if key ~= "where" and (getmetatable(attrs[key]) == "sg.Term" or not attr_text.write(attrs[key])) then
      return ("expected attribute '%s' to be a string, number, boolean or list of those"):format(key)
    end
  end
  return nil
end

return conditions
