-- Kernels that make elements out of shapes and attributes.
local arrays = require("sgengine.formats.onnx.kernels.arrays")
local attrs = require("sgengine.formats.onnx.attrs")
local numbers = require("sgengine.formats.onnx.kernels.numbers")
local rule = require("sgengine.formats.onnx.rules.onnx_helpers")
local sizes = require("sgengine.inference.sizes")

---@type sg.onnx.Kernel
local function constant(node)
  local tensor = attrs.constant(node)
  if tensor and numbers.can_hold(tensor.dtype) then return tensor:to_table(), tensor.dtype end
end

---@type sg.onnx.Kernel
local function filled(node, _, shape)
  local fill = node:param("value")
  if fill == nil then return rule.repeated(0.0, rule.count(shape)), "float32" end
  if getmetatable(fill) ~= "sg.Tensor" or #fill ~= 1 or not numbers.can_hold(fill.dtype) then return nil end
  return rule.repeated(fill[1], rule.count(shape)), fill.dtype
end

---The runtime adds the step again and again, so the errors of rounding add up.
---@type sg.onnx.Kernel
local function range(_, inputs, shape)
  local values, dtype = {}, inputs[1].dtype
  local value, step = inputs[1].values[1], inputs[3].values[1]
  if dtype:find("float16") then return nil end
  for index = 1, shape[1] do
    values[index], value = value, sizes.add(value, step)
    if dtype == "float32" then value = string.unpack("f", string.pack("f", value)) end
  end
  return values, dtype
end

---@type sg.onnx.Kernel
local function non_zero(_, inputs)
  local data, values = inputs[1], {}
  for axis, stride in ipairs(arrays.strides(data)) do
    for position, value in ipairs(data.values) do
      if value ~= 0 then values[#values + 1] = math.floor((position - 1) / stride) % data[axis] end
    end
  end
  return values, "int64"
end

return {
  Constant = constant,
  ConstantOfShape = filled,
  Range = range,
  NonZero = non_zero,
  ["Shape Size"] = function(_, _, shape) return shape.plan, "int64" end,
}
