-- Which scales an edited node's values need. LiteRT computes with a missing or a wrong one, and gives wrong numbers.
local core = require("sgengine.core")
local data_input = require("sgengine.formats.tflite.data_input")
local tables = require("sgengine.util.tables")

local scales = {}

-- These give integers of their data as they are, so their results must have its scale.
local KEEPS_SCALE = tables.set(tables.words([[
  AVERAGE_POOL_2D BATCH_TO_SPACE_ND BROADCAST_TO CONCATENATION DENSIFY DEPTH_TO_SPACE DILATE DYNAMIC_UPDATE_SLICE
  EMBEDDING_LOOKUP EXPAND_DIMS FILL GATHER GATHER_ND HASHTABLE_LOOKUP MATRIX_SET_DIAG MAXIMUM MAX_POOL_2D MINIMUM
  MIRROR_PAD ONE_HOT PACK PAD PADV2 REDUCE_MAX REDUCE_MIN RESHAPE RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR
  REVERSE_SEQUENCE REVERSE_V2 SELECT SELECT_V2 SLICE SPACE_TO_BATCH_ND SPACE_TO_DEPTH SPARSE_TO_DENSE SPLIT SPLIT_V
  SQUEEZE STABLEHLO_GATHER STABLEHLO_MAXIMUM STABLEHLO_MINIMUM STABLEHLO_PAD STRIDED_SLICE TILE TOPK_V2 TRANSPOSE UNIQUE
  UNPACK
]]))

-- These take the stored integers for the numbers themselves, so no scale makes them right.
local IGNORES_SCALE = tables.set(tables.words([[
  FLOOR_DIV FLOOR_MOD MATRIX_DIAG NEG SCATTER_ND STABLEHLO_ADD STABLEHLO_MULTIPLY
]]))

-- These take narrow integers for quantized, even where they meet floats.
local READS_SCALES = tables.set(tables.words([[
  BATCH_MATMUL CONV_2D DEPTHWISE_CONV_2D DEQUANTIZE EMBEDDING_LOOKUP FULLY_CONNECTED QUANTIZE RNN SVDF TRANSPOSE_CONV
]]))

local TAKES_ONE_TYPE = tables.set(tables.words("ADD CONCATENATION DIV MAXIMUM MINIMUM MUL SQUARED_DIFFERENCE SUB"))

-- The types of quantized data, with their least and their greatest integer. Wider types hold biases.
local RANGES = {
  int2 = { -2, 1 },
  int4 = { -8, 7 },
  uint4 = { 0, 15 },
  int8 = { -128, 127 },
  uint8 = { 0, 255 },
  int16 = { -32768, 32767 },
  uint16 = { 0, 65535 },
}

---A lookup that is declared to give floats dequantizes its table.
---@param node sg.Node
---@return boolean?
local function keeps_scale(node) return KEEPS_SCALE[node.op] and core.declared_type(node.outputs[1]) ~= "float32" end

---@param node sg.Node
---@return sg.Value|false|nil input whose scale its outputs have
function scales.source_of(node) return keeps_scale(node) and data_input.of(node) end

---@param numbers number[] one for each channel, or one for all
---@param channel integer
---@return number
local function at(numbers, channel) return numbers[channel] or numbers[1] end

---@param a sg.Value
---@param b sg.Value
---@return boolean
function scales.differ(a, b)
  local one, other = a.quantization, b.quantization
  if not (one and other) then return one ~= other end
  if one.axis and other.axis and one.axis ~= other.axis then return true end
  for channel = 1, math.max(#one.scales, #other.scales) do
    if at(one.scales, channel) ~= at(other.scales, channel) then return true end
    if at(one.zero_points, channel) ~= at(other.zero_points, channel) then return true end
  end
  return false
end

---@param node sg.Node
---@param one sg.Value
---@param other sg.Value
---@return string
local function rescaling_fault(node, one, other)
  local message = "%s does not rescale, but '%s' and '%s' differ in scale or zero point; put a QUANTIZE between them"
  return message:format(node, one.name, other.name)
end

---No later check would notice at these readers: their results do not show the scale, or they move a bias.
---@param reader sg.Node
---@param old sg.Value
---@param new sg.Value that it is to read instead
---@return string? fault
function scales.swapping_fault(reader, old, new)
  local is_blind = reader.op == "CAST" or core.state_of(reader) or core.bodies(reader)
    or not RANGES[old.dtype] and old == scales.source_of(reader)
  return is_blind and old.quantization and scales.differ(old, new) and rescaling_fault(reader, new, old) or nil
end

---@param node sg.Node
---@return string? fault
local function type_fault(node)
  local first = TAKES_ONE_TYPE[node.op] and node.inputs[1]
  if not (first and first.dtype) then return nil end
  for _, input in ipairs(node.inputs) do
    if input and input.dtype and input.dtype ~= first.dtype then
      return ("%s takes one type, but '%s' is %s and '%s' is %s"):format(node, first.name, first.dtype, input.name,
        input.dtype)
    end
  end
  return nil
end

---@param value sg.Value a quantized one
---@return string? fault
local function own_fault(value)
  local own, least, most = assert(value.quantization), table.unpack(RANGES[value.dtype])
  local size = own.axis and value.tensor and value.tensor.shape[own.axis + 1]
  if own.scales[2] and not own.block_size and math.type(size) and size ~= #own.scales then
    return ("'%s' has %d channels, but %d scales"):format(value.name, size, #own.scales)
  end
  if own.zero_points[1] >= least and own.zero_points[1] <= most then return nil end
  return ("'%s' is %s, which cannot hold its zero point %d"):format(value.name, value.dtype, own.zero_points[1])
end

---@param node sg.Node
---@param narrow sg.Value[] its inputs and outputs of the types of quantized data
---@param quantized sg.Value[] those of them that have a scale
---@return string? fault
local function missing_fault(node, narrow, quantized)
  local function is_float(value) return value and value.dtype == "float32" end
  local needs_all = READS_SCALES[node.op] and (quantized[1] or is_float(node.inputs[1]) or is_float(node.outputs[1]))
  local is_quantized = tables.set(tables.map(quantized, function(value) return value.dtype end))
  for _, value in ipairs(narrow) do
    if not value.quantization and (needs_all or is_quantized[value.dtype]) then
      local message = "%s works on quantized values, but '%s' has no scale; give it one with graph:set_scale"
      return message:format(node, value.name)
    end
  end
  return nil
end

---@param node sg.Node
---@param quantized sg.Value[] not empty
---@return string? fault
local function moving_fault(node, quantized)
  local first = quantized[1]
  if not keeps_scale(node) or node.op == "CONCATENATION" and first.dtype == "uint8" then return nil end
  for _, value in ipairs(quantized) do
    if scales.differ(first, value) then return rescaling_fault(node, first, value) end
  end
  return nil
end

---@param node sg.Node
---@param values (sg.Value|false)[] its inputs and outputs
---@return string? fault if it moves a bias to another scale
local function moved_bias_fault(node, values)
  local data = scales.source_of(node)
  if not (data and data.quantization and (data.dtype == "int32" or data.dtype == "int64")) then return nil end
  return moving_fault(node, tables.filter(values, function(each) return each and each.quantization end))
end

---@param node sg.Node one with quantized values
---@return string? fault
local function ignoring_fault(node)
  if IGNORES_SCALE[node.op] then return ("%s ignores scales; put a DEQUANTIZE before it"):format(node) end
  local data, result = scales.source_of(node), node.outputs[1]
  if data and (data.quantization or {}).axis then
    return ("%s would part the channels of '%s' from their scales; put a DEQUANTIZE before it"):format(node, data.name)
  end
  local value = node.op == "SOFTMAX" and result.dtype == "uint8" and result or (node.meaning or {}).bias
  if not (value and value.quantization) or value.quantization.zero_points[1] == 0 then return nil end
  return ("%s ignores the zero point of '%s', which must be 0"):format(node, value.name)
end

---The bias is added to the products as it is, so its scale must be theirs.
---@param node sg.Node
---@return string? fault
local function bias_fault(node)
  local meaning, data = node.meaning or {}, data_input.of(node)
  local function scales_of(value) return value and value.quantization and value.quantization.scales end
  local own, weights, biases = scales_of(data), scales_of(meaning.weight), scales_of(meaning.bias)
  if not (data and own and weights and biases) then return nil end
  for channel = 1, math.max(#weights, #biases) do
    local needed = at(biases, channel) / at(weights, channel)
    if math.abs(own[1] / needed - 1) >= 1e-4 then
      local message = "the bias of %s needs an input with the scale %.7g, but '%s' has %.7g"
      return message:format(node, needed, data.name, own[1])
    end
  end
  return nil
end

---@param node sg.Node
---@return string? fault
function scales.fault(node)
  if not core.is_known(node) or core.bodies(node) then return nil end
  local values = tables.append(tables.append({}, node.inputs), node.outputs)
  local narrow = tables.filter(values, function(value) return value and RANGES[value.dtype] end)
  local quantized = tables.filter(narrow, function(value) return value.quantization end)
  local fault = type_fault(node) or quantized[1] and ignoring_fault(node) or missing_fault(node, narrow, quantized)
  for _, value in ipairs(quantized) do
    fault = fault or own_fault(value)
  end
  return fault or quantized[1] and (moving_fault(node, quantized) or bias_fault(node)) or moved_bias_fault(node, values)
end

return scales
