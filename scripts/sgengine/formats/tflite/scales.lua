-- Which scales a new node's values must have. LiteRT computes with a missing or a wrong one, and gives wrong numbers.
local core = require("sgengine.core")
local tables = require("sgengine.util.tables")

local scales = {}

-- These give integers of their first input as they are, so their results must have its scale.
local KEEPS_SCALE = tables.set({
  "BATCH_TO_SPACE_ND", "BROADCAST_TO", "DEPTH_TO_SPACE", "EXPAND_DIMS", "GATHER", "GATHER_ND", "MAX_POOL_2D",
  "AVERAGE_POOL_2D", "MAXIMUM", "MINIMUM", "MIRROR_PAD", "PACK", "PAD", "PADV2", "REDUCE_MAX", "REDUCE_MIN", "RESHAPE",
  "RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR", "REVERSE_V2", "SLICE", "SPACE_TO_BATCH_ND", "SPACE_TO_DEPTH", "SPLIT",
  "SPLIT_V", "SQUEEZE", "STRIDED_SLICE", "TILE", "TRANSPOSE", "UNPACK", "CONCATENATION",
})

-- The inputs before these are sizes or indices.
local DATA_POSITIONS = { CONV_3D_TRANSPOSE = 3, EMBEDDING_LOOKUP = 2, SPLIT = 2, TRANSPOSE_CONV = 3 }

---@param node sg.Node
---@return sg.Value|false|nil input that it works on
function scales.data_of(node) return node.inputs[DATA_POSITIONS[node.op] or 1] end

---@param node sg.Node
---@return sg.Value|false|nil input whose scale its outputs have
function scales.source_of(node) return KEEPS_SCALE[node.op] and scales.data_of(node) end

---@param a sg.Value
---@param b sg.Value
---@return boolean
local function differ(a, b)
  local one, other = a.quantization, b.quantization
  if not (one and other) or one.scales[2] or other.scales[2] then return false end
  return one.scales[1] ~= other.scales[1] or one.zero_points[1] ~= other.zero_points[1]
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
  local function first_scale(value) return value and value.quantization and value.quantization.scales[1] end
  local own, weight, bias = first_scale(data), first_scale(meaning.weight), first_scale(meaning.bias)
  if not (own and weight and bias) or math.abs(own * weight / bias - 1) < 1e-4 then return nil end
  local message = "the bias of %s needs an input with the scale %.7g, but '%s' has %.7g"
  return message:format(node, bias / weight, data.name, own)
end

---@param old sg.Value
---@param new sg.Value that is to take its place
---@return string? fault
function scales.replacing_fault(old, new)
  for _, use in ipairs(differ(old, new) and old.consumers or {}) do
    local reader, meaning = use.node, use.node.meaning or {}
    local is_tied = KEEPS_SCALE[reader.op] or core.state_of(reader) or core.bodies(reader)
      or meaning.bias and (old == meaning.weight or old == meaning.bias)
    local fault = reader ~= new.node and (is_tied and rescaling_fault(reader, new, old) or bias_fault(reader, new))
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
  for _, value in ipairs(values) do
    local first = value and quantized[value.dtype]
    if first and not value.quantization then
      local message = "%s works on quantized values, but '%s' has no scale; give it one with graph:set_scale"
      return message:format(node, value.name)
    end
    if first and KEEPS_SCALE[node.op] and differ(first, value) then return rescaling_fault(node, first, value) end
  end
  local data = scales.data_of(node)
  return data and bias_fault(node, data) or nil
end

return scales
