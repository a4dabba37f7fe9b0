-- Which scales a new node's values must have. LiteRT computes with a missing or a wrong one, and gives wrong numbers.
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
local function differ(a, b)
  local one, other = a.quantization, b.quantization
  if not (one and other) then return false end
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

---The bias is added to the products as it is, so its scale must be theirs.
---@param node sg.Node
---@param data sg.Value what it reads, or is to read
---@return string? fault
local function bias_fault(node, data)
  local meaning = node.meaning or {}
  local function scales_of(value) return value and value.quantization and value.quantization.scales end
  local own, weights, biases = scales_of(data), scales_of(meaning.weight), scales_of(meaning.bias)
  if not (own and weights and biases) then return nil end
  for channel = 1, math.max(#weights, #biases) do
    local needed = at(biases, channel) / at(weights, channel)
    if math.abs(own[1] / needed - 1) >= 1e-4 then
      local message = "the bias of %s needs an input with the scale %.7g, but '%s' has %.7g"
      return message:format(node, needed, data.name, own[1])
    end
  end
  return nil
end

---@param reader sg.Node
---@param value sg.Value one of its inputs
---@return boolean?
local function counts_on_scale(reader, value)
  if keeps_scale(reader) or IGNORES_SCALE[reader.op] or reader.op == "CAST" then return true end
  if core.state_of(reader) or core.bodies(reader) then return true end
  local meaning = reader.meaning or {}
  return meaning.bias and (value == meaning.weight or value == meaning.bias)
end

---@param old sg.Value
---@param new sg.Value that is to take its place
---@return string? fault
function scales.replacing_fault(old, new)
  for _, use in ipairs(differ(old, new) and old.consumers or {}) do
    local reader = use.node
    local fault = reader ~= new.node
      and (counts_on_scale(reader, old) and rescaling_fault(reader, new, old) or bias_fault(reader, new))
    if fault then return fault end
  end
  return nil
end

---@param node sg.Node
---@return string? fault
function scales.fault(node)
  if not core.is_known(node) or core.bodies(node) then return nil end
  local values, quantized = tables.append(tables.append({}, node.inputs), node.outputs), {}
  for _, value in ipairs(values) do
    if value and value.dtype ~= "int32" and value.dtype ~= "int64" and value.quantization then
      quantized[value.dtype] = quantized[value.dtype] or value
    end
  end
  if not next(quantized) then return nil end
  if IGNORES_SCALE[node.op] then
    return ("%s ignores scales; put a DEQUANTIZE before it, and give it floats"):format(node)
  end
  for _, value in ipairs(values) do
    local first = value and quantized[value.dtype]
    if first and not value.quantization then
      local message = "%s works on quantized values, but '%s' has no scale; give it one with graph:set_scale"
      return message:format(node, value.name)
    end
    if first and keeps_scale(node) and differ(first, value) then return rescaling_fault(node, first, value) end
  end
  local data = data_input.of(node)
  return data and bias_fault(node, data) or nil
end

return scales
