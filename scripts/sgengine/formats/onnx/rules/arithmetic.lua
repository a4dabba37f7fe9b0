-- Elementwise, broadcasting and reducing operators, matrix products, and those that make values.
local attrs = require("sgengine.formats.onnx.attrs")
local core = require("sgengine.core")
local products = require("sgengine.formats.onnx.rules.products")
local rule = require("sgengine.formats.onnx.rules.onnx_helpers")
local sizes = require("sgengine.inference.sizes")

local forward = rule.forward

---@type sg.OpenRule
local function broadcast(node, inputs)
  if rule.opset(node) < 7 then return rule.like_first(node, inputs) end
  local shape = {}
  for position = 1, core.input_count(node) do
    if not inputs[position] then return nil end
    shape = rule.broadcast(shape, inputs[position])
  end
  return { shape }
end

---@type sg.OpenRule
local function reduction(node, inputs)
  local data, keeps, shape = inputs[1], node:param("keepdims") ~= 0, {}
  local axes, count = rule.operand(node, inputs, 2, "axes")
  if node:param("axis") then
    axes, count = { node:param("axis") }, 1
  end
  local reduces_all = count == 0 and node:param("noop_with_empty_axes") ~= 1
  if not data then return { reduces_all and not keeps and {} or nil } end
  if count ~= 0 and not rule.integers(axes) then
    if keeps then return { rule.of_rank(#data) } end
    return { rule.of_rank(math.type(count or "") and #data - count or nil) }
  end
  local is_reduced = rule.repeated(reduces_all, #data)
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
  return { rule.with_plan(shape, is_reduced) }
end

---@type sg.OpenRule
local function constant(node)
  local _, shape = core.tensor_attr_type(node, "value")
  if shape then return { shape } end
  local tensor, strings = attrs.constant(node), node:param("value_strings")
  return { tensor and tensor.shape or strings and { #strings } or node:param("value_string") and {} or nil }
end

---@type sg.OpenRule
local function range(_, inputs)
  local start, limit, step = rule.scalar(inputs, 1, true), rule.scalar(inputs, 2, true), rule.scalar(inputs, 3, true)
  if not math.type(step) or step == 0 then return { { "?" } } end
  if math.type(start) and math.type(limit) then
    return { { math.tointeger(math.max(0, math.ceil((limit * 1.0 - start) / step))) or "?" } }
  end
  local span = step > 0 and sizes.subtract(limit, start) or sizes.subtract(start, limit)
  return { { sizes.max(0, sizes.divide_up(span, math.abs(step))) } }
end

---@param node sg.Node
---@param scores table
---@return table
local function loss(node, scores) return node:param("reduction") == "none" and rule.without(scores, 2) or {} end

return {
  ["@broadcast StringConcat SwiGLU GeGLU"] = broadcast,
  -- ONNX Runtime lets the slope widen the data too.
  PRelu = function(node, inputs)
    local may_widen = inputs.is_certain or inputs[2] and rule.opset(node) >= 7
    return (may_widen and broadcast or rule.like_first)(node, inputs)
  end,
  ["@reduction"] = reduction,
  ["@elementwise"] = rule.all_like(1),
  ["Cast CastLike BitCast CumSum CumProd LogCumSumExp Trilu RegexFullMatch"] = rule.like_first,
  ["Bernoulli EyeLike RandomNormalLike RandomUniformLike"] = rule.like_first,
  ["MatMul MatMulInteger"] = products.matmul_with(2),
  QLinearMatMul = products.matmul_with(4),
  Gemm = products.gemm_with(2),
  Einsum = products.einsum,
  GroupedMatMul = products.grouped_matmul,
  Det = forward(1, function(_, data) return rule.part(data, 1, #data - 2) end),
  NegativeLogLikelihoodLoss = forward(1, loss),
  SoftmaxCrossEntropyLoss = function(node, inputs) return { loss(node, inputs[1]), rule.part(inputs[1]) } end,
  Constant = constant,
  ConstantOfShape = forward(1, function(_, operand) return rule.or_unknown(rule.whole_values(operand), operand[1]) end),
  Range = range,
  ["RandomNormal RandomUniform"] = function(node) return { rule.required(node, "shape") } end,
  Multinomial = forward(1, function(node, data) return { data[1], node:param("sample_size") } end),
}
