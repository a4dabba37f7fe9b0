-- Operators that make an array from their attributes, or from another's shape alone.
local core = require("sgengine.core")
local rule = require("sgengine.formats.mxnet.rules.mxnet_helpers")

local own_type = rule.type_from("dtype", rule.fixed_type("float32"))

---MXNet writes an unknown size as -1, and outside its numpy mode an unknown size or shape as 0 or ().
---Such a size, as in the first state of a recurrent cell, is left for the readers to complete.
---@type sg.Rule
local function given_shape(node)
  local sizes, shape = node:param("shape"), {}
  local is_numpy = core.graph_attrs((assert(core.node_place(node)))).is_np_shape == '["int",1]'
  if not sizes or #sizes == 0 and not is_numpy then return nil end
  for axis, size in ipairs(sizes) do
    shape[axis] = math.type(size) == "integer" and size >= (is_numpy and 0 or 1) and size
  end
  return { shape }
end

---@type sg.Rule
local function range(node)
  local start, stop, step = rule.required(node, "start"), node:param("stop"), node:param("step")
  if not stop and node:param("infer_range") then return nil end
  if not stop then
    start, stop = 0, start
  end
  rule.expect(step ~= 0, "a step other than 0")
  return { { math.max(0, math.ceil((stop - start) / step)) * node:param("repeat") } }
end

---@type sg.Rule
local function identity_matrix(node)
  local rows, columns = rule.required(node, "N"), node:param("M")
  return { { rows, columns > 0 and columns or rows } }
end

local range_like = rule.forward(function(node, data)
  local axis = node:param("axis")
  return axis and { data[rule.axis(axis, #data)] } or data
end)

return {
  ["_zeros _ones _full _npi_zeros _npi_ones"] = { infer_shape = given_shape, infer_type = own_type },
  [ [[
    _random_uniform _random_normal _random_gamma _random_exponential _random_poisson _random_negative_binomial
    _random_generalized_negative_binomial
  ]] ] = { infer_shape = given_shape, infer_type = own_type },
  _random_randint = { infer_shape = given_shape, infer_type = rule.type_from("dtype", rule.fixed_type("int32")) },
  ["_random_uniform_like _random_normal_like _shuffle"] = rule.same_shape,
  ["_arange _npi_arange"] = { infer_shape = range, infer_type = own_type },
  _eye = { infer_shape = identity_matrix, infer_type = own_type },
  _contrib_arange_like = range_like,
  shape_array = {
    infer_shape = rule.forward(function(_, data) return { #data } end),
    infer_type = rule.fixed_type("int64"),
  },
  size_array = { infer_shape = function() return { { 1 } } end, infer_type = rule.fixed_type("int64") },
}
