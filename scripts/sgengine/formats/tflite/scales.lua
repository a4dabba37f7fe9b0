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

---@param node sg.Node
---@return sg.Value|false|nil input whose scale its outputs have
function scales.source_of(node) return KEEPS_SCALE[node.op] and node.inputs[node.op == "SPLIT" and 2 or 1] end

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
  return ("%s does not rescale, but '%s' and '%s' differ in scale or zero point; put a QUANTIZE between them"):format(
    node, one.name, other.name)
end

---@param old sg.Value
---@param new sg.Value that is to take its place
---@return string? fault
function scales.replacing_fault(old, new)
  for _, reader in ipairs(differ(old, new) and old.consumers or {}) do
    if KEEPS_SCALE[reader.node.op] and reader.node ~= new.node then return rescaling_fault(reader.node, new, old) end
  end
  return nil
end

---@param node sg.Node
---@return string? fault
function scales.fault(node)
  if not core.is_known(node) or core.bodies(node) then return nil end
  local values, quantized = tables.append(node.inputs, node.outputs), {}
  for _, value in ipairs(values) do
    if value and core.declared_quantization(value) and value.dtype ~= "int32" and value.dtype ~= "int64" then
      quantized[value.dtype] = quantized[value.dtype] or value
    end
  end
  for _, value in ipairs(next(quantized) and values or {}) do
    local first = value and quantized[value.dtype]
    if first and not core.declared_quantization(value) then
      return ("%s works on quantized values, but '%s' has no scale; give it one with graph:set_scale"):format(node,
        value.name)
    end
    if first and KEEPS_SCALE[node.op] and differ(first, value) then return rescaling_fault(node, first, value) end
  end
  return nil
end

return scales
