-- What the NPU demands of the values at any operator. A *feature map* is a value that carries data: neither a weight
-- of a layer, nor an operand such as a list of axes.
local values = { MOST_SIZE = 1 << 16 }

---@alias ethos_u.Rule fun(node: sg.Node, is_u85: boolean): string?

---@param words string
---@return table<string, true>
local function set_of(words)
  local set = {}
  for word in words:gmatch("%S+") do
    set[word] = true
  end
  return set
end

local INTEGERS = set_of("int8 uint8 int16 int32 int64")
local IS_PLAIN_NUMBER = set_of("bool int32 int64")

-- They only move their data, or give indices, so its scale does not matter.
local NEEDS_NO_SCALE = set_of("ARG_MAX EXPAND_DIMS MIRROR_PAD PAD PADV2 QUANTIZE TRANSPOSE")
local NEEDS_NO_SCALE_ON_U85 = set_of(
  "ASSIGN_VARIABLE GATHER READ_VARIABLE REDUCE_ALL REDUCE_ANY SCATTER_ND SELECT SELECT_V2")
local SHIFTS_INT16_ON_U85 = set_of("AVERAGE_POOL_2D DIV RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR")
local TAKES_INT32_ON_U55 = set_of(
  "ADD ARG_MAX BATCH_MATMUL EXPAND_DIMS FULLY_CONNECTED MIRROR_PAD MUL NEG RESHAPE SQUEEZE SUB SUM TRANSPOSE")

local HAS_ONLY_DATA = set_of([[
  ADD BATCH_MATMUL CONCATENATION DIV EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL LOGICAL_AND LOGICAL_OR MAXIMUM MINIMUM
  MUL NOT_EQUAL PACK PRELU SELECT SELECT_V2 SQUARED_DIFFERENCE SUB
]])

-- Any other operator has its data as its first input.
local DATA_POSITIONS = { ASSIGN_VARIABLE = 2, READ_VARIABLE = 0, SCATTER_ND = 2, SPLIT = 2, TRANSPOSE_CONV = 3 }

---@param node sg.Node
---@return sg.Value[]
local function feature_maps(node)
  local maps, position = node.outputs, DATA_POSITIONS[node.op] or 1
  for at, input in ipairs(node.inputs) do
    if input and (at == position or HAS_ONLY_DATA[node.op]) then maps[#maps + 1] = input end
  end
  return maps
end

---@param value sg.Value
---@return string?
local function shape_fault(value)
  local shape = value.shape or {}
  if not (shape[1] or value.is_constant) then return "a value that is computed has no axes" end
  for axis, size in ipairs(shape) do
    if axis > 1 and not math.type(size) then return "only the first axis may have an open size" end
    if size == 0 then return "a value is empty" end
  end
  return nil
end

---@param op string
---@param dtype string?
---@param is_u85 boolean
---@return string?
local function type_fault(op, dtype, is_u85)
  if not (INTEGERS[dtype] or is_u85 and dtype == "bool") then
    return ("it works on %s, and the NPU only on integers"):format(dtype or "an unknown type")
  end
  if is_u85 or op == "ARG_MAX" then return nil end
  if dtype == "int64" or dtype == "int32" and not TAKES_INT32_ON_U55[op] then
    return ("only the U85 does this in %s"):format(dtype)
  end
  return nil
end

---@param value sg.Value
---@return string?
local function scale_fault(value)
  local quantization = value.quantization
  if not quantization then return not IS_PLAIN_NUMBER[value.dtype] and "its integers have no scale" or nil end
  if quantization.scales[2] then return "only a layer's weight may have a scale for each channel" end
  if quantization.scales[1] <= 0 then return "a scale is not positive" end
  local zero_point = quantization.zero_points[1]
  if value.dtype == "int32" and zero_point ~= 0 or value.dtype == "uint8" and zero_point < 0 then
    return ("%s cannot have the zero point %d"):format(value.dtype, zero_point)
  end
  return nil
end

---@param value sg.Value
---@return string?
local function shift_fault(value)
  local quantization = value.dtype == "int16" and value.quantization
  return quantization and quantization.zero_points[1] ~= 0 and "on the U85, int16 must have the zero point 0" or nil
end

---@type ethos_u.Rule
function values.fit(node, is_u85)
  local op = node.op
  if not (node.inputs[1] or op == "VAR_HANDLE") then return "it has no input" end
  local needs_scale = not (NEEDS_NO_SCALE[op] or is_u85 and NEEDS_NO_SCALE_ON_U85[op])
  for _, value in ipairs(op ~= "VAR_HANDLE" and feature_maps(node) or {}) do
    local fault = value and
      (type_fault(op, value.dtype, is_u85) or shape_fault(value) or needs_scale and scale_fault(value))
    fault = fault or value and is_u85 and not SHIFTS_INT16_ON_U85[op] and shift_fault(value)
    if fault then return fault end
  end
  return nil
end

---For an operator that the NPU looks up in a table.
---@param ... string types
---@return ethos_u.Rule
function values.stays_in(...)
  local is_listed, words = set_of(table.concat({ ... }, " ")), table.concat({ ... }, " or ")
  return function(node)
    local dtype = node.inputs[1].dtype
    return not (is_listed[dtype] and node.outputs[1].dtype == dtype) and "its table is only for " .. words or nil
  end
end

---@type ethos_u.Rule
function values.one_scale(node)
  local wanted = node.outputs[1].quantization or { scales = {}, zero_points = {} }
  for _, input in ipairs(node.inputs) do
    local own = input.quantization or wanted
    if own.scales[1] ~= wanted.scales[1] or own.zero_points[1] ~= wanted.zero_points[1] then
      return "its inputs are not quantized as its output is"
    end
  end
  return nil
end

---@param value sg.Value|false|nil
---@param rank integer?
---@return integer[] sizes with 1 for an open one, and with 1s in front up to that rank
function values.sizes(value, rank)
  local shape, sizes = value and value.shape or {}, {}
  for axis = 1, math.max(rank or 0, #shape) do
    local size = shape[axis - math.max(0, (rank or 0) - #shape)]
    sizes[axis] = math.type(size or "") and size or 1
  end
  return sizes
end

---@param value sg.Value|false|nil
---@return number[]? numbers nil unless it is a weight
function values.numbers(value) return value and value.tensor and value.tensor:to_table() or nil end

return values
