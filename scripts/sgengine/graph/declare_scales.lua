-- Gives a value its quantization, in a format whose values declare that.
local core = require("sgengine.core")

---@param value sg.Value
---@param quantization sg.Quantization without blocks
---@param dtype string in which the format holds scales
---@return sg.Value value
return function(value, quantization, dtype)
  local function row(numbers, own_dtype) return core.new_tensor({ #quantization.scales }, own_dtype, numbers) end
  core.declare_quantization(value, row(quantization.scales, dtype), row(quantization.zero_points, "int64"),
    quantization.axis or 0)
  return value
end
