-- Gives a value its quantization, in a format whose values declare that.
local core = require("sgengine.core")

---@param value sg.Value
---@param quantization sg.Quantization
---@return integer axis from 0
local function checked_axis(value, quantization)
  local axis, count = quantization.axis, #quantization.scales
  local shape = axis and value.shape
  if not axis or not shape and axis >= 0 then return axis or 0 end
  local position = axis < 0 and axis + #(shape or {}) + 1 or axis + 1
  local size = (shape or {})[position] or error(("expected '%s' to have the axis %d"):format(value.name, axis), 0)
  if count > 1 and math.type(size) and size ~= count then error(("expected %d scales, got %d"):format(size, count), 0) end
  return position - 1
end

---@param value sg.Value
---@param quantization sg.Quantization without blocks
---@param dtype string in which the format holds scales
---@return sg.Value value
return function(value, quantization, dtype)
  local function row(numbers, own_dtype) return core.new_tensor({ #quantization.scales }, own_dtype, numbers) end
  core.declare_quantization(value, row(quantization.scales, dtype), row(quantization.zero_points, "int64"),
    checked_axis(value, quantization))
  return value
end
