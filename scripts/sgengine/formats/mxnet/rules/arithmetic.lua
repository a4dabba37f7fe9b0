-- Elementwise, broadcasting and reducing operators, and matrix products.
local rule = require("sgengine.formats.mxnet.rules.mxnet_helpers")

local expect, forward = rule.expect, rule.forward

-- From the type that wins when two meet in a numpy operator to the one that loses.
local PRECISION = { float64 = 8, float32 = 7, float16 = 6, int64 = 5, int32 = 4, uint8 = 3, int8 = 3, bool = 1 }

---@param a string
---@param b string
---@return string?
local function promote(a, b)
  if a == b then return a end
  if not (PRECISION[a] and PRECISION[b]) then return nil end
  if PRECISION[a] == PRECISION[b] then return "int32" end
  return PRECISION[a] > PRECISION[b] and a or b
end

---@type sg.Rule
local function mixed_type(node, inputs, outputs, solver)
  if inputs[1] and inputs[2] then return { promote(inputs[1], inputs[2]) } end
  return rule.same_type(node, inputs, outputs, solver)
end

---@type sg.Rule
local function quotient_type(node, inputs)
  if not rule.all_known(inputs, #node.inputs) then return nil end
  local dtype = promote(inputs[1], inputs[2] or inputs[1])
  return { dtype and (rule.is_float(dtype) and dtype or "float32") }
end

---@type sg.Rule
local function scalar_type(node, inputs, outputs, solver)
  local dtype, is_whole = inputs[1], node:param("is_int") ~= false
  if dtype and not rule.is_float(dtype) and not is_whole then return { "float64" } end
  if dtype == "bool" then return { "int64" } end
  if dtype or is_whole or outputs[1] ~= "float64" then return rule.same_type(node, inputs, outputs, solver) end
  return nil
end

-- Automatic mixed precision leaves all other types as they are.
local IS_AMP_TYPE = { float32 = true, float16 = true, bfloat16 = true }

---@type sg.Rule
local function amp_cast_type(node, inputs) return { IS_AMP_TYPE[inputs[1]] and node:param("dtype") or inputs[1] } end

---@type sg.Rule
local function multicast_type(node, inputs)
  if not rule.all_known(inputs, #node.inputs) then return nil end
  local narrow, outputs = node:param("cast_narrow"), {}
  local common = narrow and "float32" or inputs[1]
  for _, dtype in ipairs(inputs) do
    if IS_AMP_TYPE[dtype] and (dtype == "float32") ~= narrow then common = dtype end
  end
  for position, dtype in ipairs(inputs) do
    outputs[position] = IS_AMP_TYPE[dtype] and common or dtype
  end
  return outputs
end

---@type sg.Rule
local function sum_type(_, inputs) return { inputs[1] == "bool" and "int64" or inputs[1] } end

---@param node sg.Node
---@param key string an attribute that has one axis or several
---@return integer[]?
local function axes_of(node, key)
  local axes = node:param(key)
  if math.type(axes) then return { axes } end
  return axes and rule.tuple(node, key)
end

---@param data sg.Shape
---@param axes integer[]? all of them if nil
---@param keepdims boolean
---@param exclude boolean?
---@return sg.Shape
local function reduce(data, axes, keepdims, exclude)
  local is_listed, shape = {}, {}
  for _, axis in ipairs(axes or {}) do
    is_listed[rule.axis(axis, #data)] = true
  end
  for position, size in ipairs(data) do
    local is_reduced = not axes or (is_listed[position] or false) ~= (exclude or false)
    if not is_reduced then
      shape[#shape + 1] = size
    elseif keepdims then
      shape[#shape + 1] = 1
    end
  end
  return shape
end

---@param node sg.Node
---@param data sg.Shape
---@param key? string
---@return sg.Shape
local function classic_reduction(node, data, key)
  local axes = axes_of(node, type(key) == "string" and key or "axis")
  if type(axes) == "table" and #axes == 0 then axes = nil end
  return rule.no_scalar(reduce(data, axes, node:param("keepdims"), node:param("exclude")))
end

local numpy_reduction = forward(
  function(node, data) return reduce(data, axes_of(node, "axis"), node:param("keepdims")) end
)

---@type sg.Rule
local function mean_type(_, inputs) return { inputs[1] and (rule.is_float(inputs[1]) and inputs[1] or "float32") } end

---@param a sg.Shape
---@param b sg.Shape
---@param transpose_a boolean?
---@param transpose_b boolean?
---@return sg.Shape product of the last two axes
local function matrix_product(a, b, transpose_a, transpose_b)
  expect(#a >= 2 and #b >= 2, "matrices, got %s and %s", a, b)
  local rows, inner_a = a[transpose_a and #a or #a - 1], a[transpose_a and #a - 1 or #a]
  local inner_b, columns = b[transpose_b and #b or #b - 1], b[transpose_b and #b - 1 or #b]
  expect(inner_a == inner_b, "matrices that can be multiplied, got %s and %s", a, b)
  return { rows, columns }
end

local batch_dot = forward(function(node, a, b)
  if (node:param("axis") or -2) ~= -2 and node:param("axis") ~= #a - 2 then return nil end
  local batch = rule.part(a, 1, #a - 2)
  expect(rule.show(batch) == rule.show(rule.part(b, 1, #b - 2)), "equal batches, got %s and %s", a, b)
  return rule.join(batch, matrix_product(a, b, node:param("transpose_a"), node:param("transpose_b")))
end)

local dot = forward(function(node, a, b)
  local inner_a, inner_b = node:param("transpose_a") and 1 or #a, node:param("transpose_b") and #b or 1
  expect(a[inner_a] == b[inner_b], "arrays that can be multiplied, got %s and %s", a, b)
  local left, right = rule.without(a, inner_a), rule.without(b, inner_b)
  return rule.no_scalar(rule.join(left, right))
end)

local matmul = forward(function(_, a, b)
  expect(#a > 0 and #b > 0, "no scalars, got %s and %s", a, b)
  local product = matrix_product(#a == 1 and { 1, a[1] } or a, #b == 1 and { b[1], 1 } or b)
  local batch = rule.broadcast(rule.part(a, 1, #a - 2), rule.part(b, 1, #b - 2))
  return rule.join(batch, rule.part(product, #a == 1 and 2 or 1, #b == 1 and 1 or 2))
end)

---Queries, keys and values lie interleaved in (length, batch, 3 * width).
---@param node sg.Node
---@param data sg.Shape
---@return sg.Shape
local function attention_scores(node, data)
  rule.expect_rank(data, 3)
  return { data[2] * rule.required(node, "heads"), data[1], data[1] }
end

local broadcast = forward(function(_, a, b)
  expect(b, "2 inputs, got 1")
  return rule.broadcast(a, b)
end)

local index_type = rule.fixed_type("int64")

return {
  ["@elementwise"] = rule.same_shape,
  ["@broadcast"] = broadcast,
  ["@reduction"] = forward(classic_reduction),

  [ [[
    _contrib_div_sqrt_dim _contrib_quadratic _contrib_gradientmultiplier _contrib_round_ste _contrib_sign_ste
    make_loss MakeLoss cast_storage _identity_with_attr_like_rhs
  ]] ] = rule.same_shape,
  Cast = { infer_type = rule.type_from("dtype", rule.same_type) },
  amp_cast = { infer_type = amp_cast_type },
  amp_multicast = { infer_shape = function(_, inputs) return inputs end, infer_type = multicast_type },
  [ [[
    _plus_scalar _minus_scalar _rminus_scalar _mul_scalar _div_scalar _rdiv_scalar _mod_scalar _rmod_scalar
    _power_scalar _rpower_scalar _maximum_scalar _minimum_scalar _hypot_scalar _equal_scalar _not_equal_scalar
    _greater_scalar _greater_equal_scalar _lesser_scalar _lesser_equal_scalar _logical_and_scalar
    _logical_or_scalar _logical_xor_scalar _npi_add_scalar _npi_subtract_scalar _npi_rsubtract_scalar
    _npi_multiply_scalar _npi_mod_scalar _npi_rmod_scalar _npi_power_scalar _npi_rpower_scalar
  ]] ] = { infer_type = scalar_type },
  ["_npi_add _npi_subtract _npi_multiply _npi_mod _npi_power"] = { infer_type = mixed_type },
  ["_npi_true_divide _npi_true_divide_scalar _npi_rtrue_divide_scalar"] = { infer_type = quotient_type },
  [ [[
    _npi_equal _npi_not_equal _npi_greater _npi_greater_equal _npi_less _npi_less_equal _npi_equal_scalar
    _npi_not_equal_scalar _npi_greater_scalar _npi_greater_equal_scalar _npi_less_scalar _npi_less_equal_scalar
    _npi_logical_not
  ]] ] = { infer_type = rule.fixed_type("bool") },

  norm = { infer_type = rule.type_from("out_dtype", rule.same_type) },
  ["_np_max _np_min"] = { infer_shape = numpy_reduction },
  ["_np_sum _np_prod"] = { infer_shape = numpy_reduction, infer_type = rule.type_from("dtype", sum_type) },
  ["_npi_std _npi_var"] = { infer_shape = numpy_reduction, infer_type = rule.type_from("dtype", rule.same_type) },
  ["_np_all _np_any"] = { infer_shape = numpy_reduction, infer_type = rule.fixed_type("bool") },
  _npi_mean = { infer_shape = numpy_reduction, infer_type = rule.type_from("dtype", mean_type) },
  ["_npi_argmax _npi_argmin"] = { infer_shape = numpy_reduction, infer_type = index_type },
  moments = function(node, inputs) return rule.repeated(classic_reduction(node, inputs[1], "axes"), 2) end,
  argmax_channel = forward(function(_, data) return rule.no_scalar(reduce(data, { 1 }, false)) end),

  dot = dot,
  ["batch_dot _linalg_gemm2"] = batch_dot,
  _npi_matmul = matmul,
  _contrib_interleaved_matmul_selfatt_qk = forward(attention_scores),
  _contrib_interleaved_matmul_encdec_qk = forward(
    function(node, queries, keys) return rule.with(attention_scores(node, queries), 3, keys[1]) end
  ),
  _contrib_interleaved_matmul_encdec_valatt = forward(function(_, values, scores)
    rule.expect_rank(values, 3)
    rule.expect_rank(scores, 3)
    return { scores[2], values[2], rule.divide(values[3], 2) }
  end),
  _contrib_interleaved_matmul_selfatt_valatt = function(node, inputs)
    local data = inputs[1]
    local scores = attention_scores(node, data)
    return { { data[1], data[2], rule.divide(data[3], 3) } }, { data, scores }
  end,
}
