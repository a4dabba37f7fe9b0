-- In ONNX, it takes a DequantizeLinear to say that a value is quantized.
local core = require("sgengine.core")

---@param value sg.Value
---@param quantization sg.Quantization
---@return sg.Shape shape of its scales
local function shape_of_scales(value, quantization)
  if not quantization.axis and not quantization.block_size then return {} end
  if not quantization.block_size then
    local shape = value.shape or {}
    local size = shape[1] and shape[quantization.axis % #shape + 1]
    return { math.type(size or "") and size or #quantization.scales }
  end
  local shape = value.shape or error("expected a shape for a value that is quantized in blocks", 0)
  local axis = (quantization.axis or error("expected an axis for the blocks", 0)) % #shape + 1
  shape[axis] = math.ceil(shape[axis] / quantization.block_size)
  return shape
end

---@param value sg.Value
---@param quantization sg.Quantization
---@return sg.Value dequantized
return function(value, quantization)
  local graph, shape = core.value_graph(value), shape_of_scales(value, quantization)
  local function name(ending) return graph:unused_name(value.name .. ending) end
  local inputs = {
    value,
    graph:add_param(name("_scale"), core.new_tensor(shape, "float32", quantization.scales)),
    graph:add_param(name("_zero_point"), core.new_tensor(shape, assert(value.dtype), quantization.zero_points)),
  }
  local attrs = { axis = quantization.axis, block_size = quantization.block_size }
  return graph:add_node(name("_dequantized"), "DequantizeLinear", inputs, attrs).outputs[1]
end
