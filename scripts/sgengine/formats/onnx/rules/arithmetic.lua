-- Elementwise, broadcasting and reducing operators, matrix products, and those that make values.
local attrs = require("sgengine.formats.onnx.attrs")
local core = require("sgengine.core")
local rule = require("sgengine.formats.onnx.rules.onnx_helpers")

local expect, forward = rule.expect, rule.forward

---@param a sg.Size
---@param b sg.Size
---@return sg.Size
local function equal(a, b)
  if math.type(a) and math.type(b) then return a == b and 1 or 0 end
  if a == "?" or b == "?" then return "?" end
  if a == b then return 1 end
  -- A symbol is never negative.
  local number = math.type(a) and a or b
  return math.type(number) and number < 0 and 0 or "?"
end

---How exporters compute with sizes.
---@type table<string, fun(...: sg.Size): sg.Size>
local ON_VALUES = {
  Add = rule.add,
  Sub = function(a, b) return rule.add(a, rule.multiply(b, -1)) end,
  Mul = rule.multiply,
  Div = rule.divide,
  Equal = equal,
  Where = function(condition, a, b)
    if condition == 1 then return a end
    return condition == 0 and b or "?"
  end,
}

---@param node sg.Node
---@param inputs table[]
---@param count integer
---@return sg.Size[]?
local function compute(node, inputs, count)
  local values = {}
  for position = 1, count do
    local operands = {}
    for index, shape in ipairs(inputs) do
      operands[index] = shape.values and shape.values[#shape.values == 1 and 1 or position]
      if not operands[index] then return nil end
    end
    values[position] = ON_VALUES[node.op](table.unpack(operands))
  end
  return values
end

---@type sg.onnx.Rule
local function broadcast(node, inputs)
  if rule.opset(node) < 7 then return rule.like_first(node, inputs) end
  local shape = {}
  for position = 1, core.input_count(node) do
    if not inputs[position] then return nil end
    shape = rule.broadcast(shape, inputs[position])
  end
  local computes = ON_VALUES[node.op] and inputs[1].values and #shape <= 1 and math.type(shape[1] or 1)
  return { rule.with_values(shape, computes and compute(node, inputs, shape[1] or 1)) }
end

---@type sg.onnx.Rule
local function reduction(node, inputs)
  local data, keeps, shape = inputs[1], node:param("keepdims") ~= 0, {}
  local axes, count = rule.operand(node, inputs, 2, "axes")
  if node:param("axis") then
    axes, count = { node:param("axis") }, 1
  end
  local is_noop = count == 0 and node:param("noop_with_empty_axes") == 1
  if count == 0 and not (keeps or is_noop) then return { {} } end
  if not data then return nil end
  if is_noop then return { rule.part(data) } end
  if count == 0 then return { rule.repeated(1, #data) } end
  if not rule.integers(axes) then
    if keeps then return { rule.of_rank(#data) } end
    return { rule.of_rank(math.type(count or "") and #data - count or nil) }
  end
  local is_reduced = {}
  for _, axis in ipairs(axes or {}) do
    is_reduced[rule.axis(axis, #data)] = true
  end
  for position, size in ipairs(data) do
    if not is_reduced[position] then
      shape[#shape + 1] = size
    elseif keeps then
      shape[#shape + 1] = 1
    end
  end
  return { shape }
end

---@param a table
---@param b table
---@return table
local function matmul(a, b)
  expect(#a > 0 and #b > 0, "no scalars, got %s and %s", a, b)
  expect(
    rule.may_be_equal({ a[#a] }, { b[math.max(1, #b - 1)] }),
    "matrices that can be multiplied, got %s and %s",
    a,
    b
  )
  local batch = rule.broadcast(rule.part(a, 1, #a - 2), rule.part(b, 1, #b - 2))
  return rule.join(batch, { a[#a - 1] }, { #b > 1 and b[#b] or nil })
end

local gemm = forward(2, function(node, a, b)
  local may_have_any_rank = rule.opset(node) >= 29
  expect((#a == 2 or may_have_any_rank and #a > 0) and #b == 2, "matrices, got %s and %s", a, b)
  if node:param("transA") ~= 0 and #a > 1 then a = rule.join(rule.part(a, 1, #a - 2), { a[#a], a[#a - 1] }) end
  return matmul(a, node:param("transB") ~= 0 and { b[2], b[1] } or b)
end)

---@type sg.onnx.Rule
local function constant(node)
  local dtype, shape = core.tensor_attr_type(node, "value")
  local tensor = (not shape or rule.may_have_values(shape, dtype)) and attrs.constant(node)
  if not tensor then return { shape } end
  return { rule.with_values(tensor.shape, rule.may_have_values(tensor.shape, tensor.dtype) and tensor) }
end

local constant_of_shape = forward(1, function(node, operand)
  local shape, fill = rule.or_unknown(operand.values, operand[1]), node:param("value")
  local has_values = shape and getmetatable(fill) == "sg.Tensor" and rule.may_have_values(shape, fill.dtype)
  return shape and rule.with_values(shape, has_values and rule.repeated(fill[1], shape[1] or 1))
end)

---@type sg.onnx.Rule
local function range(_, inputs)
  local function value_of(position)
    return inputs[position] and inputs[position].values and inputs[position].values[1] or "?"
  end
  local length, step = ON_VALUES.Sub(value_of(2), value_of(1)), value_of(3)
  if math.type(length) and math.type(step) and step ~= 0 then return { { math.max(0, math.ceil(length / step)) } } end
  return { { step == 1 and length or "?" } }
end

local INT32, INT64 = 6, 7

return {
  ["@broadcast"] = broadcast,
  ["@reduction"] = reduction,
  ["@elementwise"] = function(node, inputs) return inputs[1] and rule.repeated(rule.part(inputs[1]), #node.outputs) end,
  ["PRelu CastLike CumSum CumProd Trilu Bernoulli EyeLike RandomNormalLike RandomUniformLike"] = rule.like_first,
  Identity = function(_, inputs) return { inputs[1] } end,
  Cast = forward(
    1,
    function(node, data)
      return rule.with_values(data, (node:param("to") == INT32 or node:param("to") == INT64) and data.values)
    end
  ),
  ["MatMul MatMulInteger"] = forward(2, function(_, a, b) return matmul(a, b) end),
  QLinearMatMul = function(_, inputs) return { inputs[4] and matmul(inputs[1], inputs[4]) } end,
  Gemm = gemm,
  Constant = constant,
  ConstantOfShape = constant_of_shape,
  Range = range,
  ["RandomNormal RandomUniform"] = function(node) return { rule.required(node, "shape") } end,
}
