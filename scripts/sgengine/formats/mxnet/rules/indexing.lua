-- Operators that slice, gather, choose or sort elements.
local rule = require("sgengine.formats.mxnet.rules.mxnet_helpers")

local axis_of, expect, forward = rule.axis, rule.expect, rule.forward

---As Python slices a list.
---@param size integer
---@param first integer|false|nil
---@param stop integer|false|nil
---@param step integer|false|nil
---@return integer
local function slice_length(size, first, stop, step)
  step = step or 1
  expect(step ~= 0, "a step other than 0")
  local least, most = step > 0 and 0 or -1, step > 0 and size or size - 1
  local function bound(given, default)
    return given and math.max(least, math.min(most, given < 0 and given + size or given)) or default
  end
  local distance = bound(stop, step > 0 and most or least) - bound(first, step > 0 and least or most)
  return math.max(0, math.ceil(distance / step))
end

local slice = forward(function(node, data)
  local firsts, stops = rule.required_tuple(node, "begin", true), rule.required_tuple(node, "end", true)
  local steps = rule.tuple(node, "step", true)
  expect(#firsts <= #data and #stops == #firsts, "a begin and an end for some axes of %s", data)
  for axis = 1, #firsts do
    data[axis] = slice_length(data[axis], firsts[axis], stops[axis], steps[axis])
  end
  return data
end)

local slice_axis = forward(function(node, data)
  local position, stop = axis_of(rule.required(node, "axis"), #data), node:param("end")
  expect(not stop or stop <= data[position], "an end within %s, got %s", data, stop)
  local length = slice_length(data[position], rule.required(node, "begin"), stop)
  expect(length > 0 or data[position] == 0, "a begin before the end")
  return rule.with(data, position, length)
end)

local slice_like = forward(function(node, data, like)
  local axes, shape = rule.tuple(node, "axes"), rule.part(data)
  expect(axes[1] or #data == #like, "inputs of one rank, got %s and %s", data, like)
  for index = 1, axes[1] and #axes or #data do
    local position = axes[1] and axis_of(axes[index], #data) or index
    expect(like[position] and like[position] <= data[position], "%s to fit within %s", like, data)
    shape[position] = like[position]
  end
  return shape
end)

local take = forward(function(node, data, indices)
  local position = axis_of(node:param("axis"), #data)
  return rule.join(rule.part(data, 1, position - 1), indices, rule.part(data, position + 1))
end)

---@type sg.Rule
local function pick(node, inputs)
  local data = inputs[1]
  local position = axis_of(node:param("axis") or -1, #data)
  local without = rule.no_scalar(rule.without(data, position))
  return { node:param("keepdims") and rule.with(data, position, 1) or without }, { data, inputs[2] or without }
end

local gather_nd = forward(function(_, data, indices)
  expect(#indices > 1 and indices[1] <= #data, "indices into %s, got the shape %s", data, indices)
  return rule.join(rule.part(indices, 2), rule.part(data, indices[1] + 1))
end)

---The condition has the shape of the others, or one entry for each of their rows.
---@type sg.Rule
local function where(_, inputs, outputs)
  local condition = inputs[1]
  local shape = inputs[2] or inputs[3] or outputs[1] or condition and #condition > 1 and condition or nil
  local is_by_row = condition and shape and #condition == 1
  return { shape }, { is_by_row and { shape[1] } or shape, shape, shape }
end

---@type sg.Rule
local function where_type(_, inputs, outputs)
  local dtype = inputs[2] or inputs[3] or outputs[1]
  return { dtype }, { nil, dtype, dtype }
end

---@param node sg.Node
---@param data sg.Shape
---@return sg.Shape
local function sorted_shape(node, data) return node:param("axis") and data or { rule.count(data) } end

---@type sg.Rule
local function top_k(node, inputs)
  local data, k = inputs[1], node:param("k")
  if node:param("ret_typ") == "mask" then return { data } end
  local shape = sorted_shape(node, data)
  local position = axis_of(node:param("axis") or 0, #shape)
  expect(k <= shape[position], "k to be at most %d, got %d", shape[position], k)
  return rule.repeated(k > 0 and rule.with(shape, position, k) or shape, 2)
end

---@type sg.Rule
local function top_k_type(node, inputs)
  local index_type = node:param("dtype")
  return node:param("ret_typ") == "indices" and { index_type } or { inputs[1], index_type }
end

local own_type = rule.type_from("dtype", rule.same_type)

return {
  slice = slice,
  slice_axis = slice_axis,
  slice_like = { infer_shape = slice_like, infer_type = rule.like_first },
  take = { infer_shape = take, infer_type = rule.like_first },
  batch_take = { infer_shape = forward(function(_, _, indices) return indices end), infer_type = rule.like_first },
  pick = { infer_shape = pick, infer_type = rule.like_first },
  gather_nd = { infer_shape = gather_nd, infer_type = rule.like_first },
  scatter_nd = {
    infer_shape = function(node) return { node:param("shape") and rule.tuple(node, "shape") } end,
    infer_type = rule.like_first,
  },
  one_hot = {
    infer_shape = forward(function(node, indices) return rule.join(indices, { rule.required(node, "depth") }) end),
    infer_type = own_type,
  },
  where = { infer_shape = where, infer_type = where_type },
  _npi_where = {
    infer_shape = forward(function(_, condition, a, b) return rule.broadcast(condition, rule.broadcast(a, b)) end),
    infer_type = where_type,
  },
  sort = forward(sorted_shape),
  argsort = { infer_shape = forward(sorted_shape), infer_type = own_type },
  topk = { infer_shape = top_k, infer_type = top_k_type },
}
