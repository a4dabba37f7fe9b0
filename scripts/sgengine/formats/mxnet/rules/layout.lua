-- Operators that reshape, reorder, join, split or repeat arrays.
local rule = require("sgengine.formats.mxnet.rules.mxnet_helpers")

local axis_of, expect, forward = rule.axis, rule.expect, rule.forward

---@param list any[]
---@return any[]
local function reversed(list)
  local copy = {}
  for position, item in ipairs(list) do
    copy[#list + 1 - position] = item
  end
  return copy
end

---Works out a size of -1, and checks the count of elements.
---@param data sg.Shape
---@param shape integer[]
---@return sg.Shape
local function fit(data, shape)
  local result, open = rule.part(shape), nil
  for position, size in ipairs(shape) do
    expect(size >= 0 or size == -1 and not open, "sizes of 0 or more, and one -1 at most, got %s", shape)
    if size == -1 then
      open, result[position] = position, 1
    end
  end
  local count, rest = rule.count(data), rule.count(result)
  expect(open and rest > 0 and count % rest == 0 or count == rest, "%s to have as many elements as %s", shape, data)
  if open then result[open] = rest > 0 and math.floor(count / rest) or 0 end
  return result
end

-- What the special sizes of the two reshaping operators mean.
local CLASSIC_CODES = { [0] = "copy", [-2] = "rest", [-3] = "merge", [-4] = "split" }
local NUMPY_CODES = { [-2] = "copy", [-3] = "skip", [-4] = "rest", [-5] = "merge", [-6] = "split" }

---@param data sg.Shape
---@param sizes integer[]
---@param codes table<integer, string>
---@return integer[] shape in which only -1 is left
local function expand_codes(data, sizes, codes)
  local shape, from, at = {}, 1, 1
  local function take()
    expect(data[from], "more dimensions than %s for the sizes %s", data, sizes)
    from = from + 1
    return data[from - 1]
  end
  while sizes[at] do
    local code = codes[sizes[at]]
    if code == "rest" then
      shape, from = rule.join(shape, rule.part(data, from)), #data + 1
    elseif code == "split" then
      shape, at = rule.join(shape, fit({ take() }, { sizes[at + 1], sizes[at + 2] })), at + 2
    elseif code == "skip" then
      take()
    elseif code then
      shape[#shape + 1] = take() * (code == "merge" and take() or 1)
    else
      shape[#shape + 1], from = sizes[at], from + 1
    end
    at = at + 1
  end
  return shape
end

---@param data sg.Shape
---@param sizes integer[]
---@param codes table<integer, string>
---@param is_reversed boolean?
---@return sg.Shape
local function reshape_by_codes(data, sizes, codes, is_reversed)
  if not is_reversed then return fit(data, expand_codes(data, sizes, codes)) end
  return fit(data, reversed(expand_codes(reversed(data), reversed(sizes), codes)))
end

---A reshaped weight that lacks one size, as a recurrent layer's does, gets it from the output.
---@param partial table?
---@param output sg.Shape?
---@return sg.Shape?
local function unreshape(partial, output)
  if not (partial and output) then return nil end
  local sizes, gaps = {}, 0
  for position, size in ipairs(partial) do
    sizes[position], gaps = size or -1, gaps + (size and 0 or 1)
  end
  return gaps == 1 and fit(output, sizes) or nil
end

---@type sg.Rule
local function reshape(node, inputs, outputs, solver)
  local data, sizes = inputs[1], rule.tuple(node, "shape")
  if not data then
    local is_flat = #sizes == 1 and sizes[1] == -1
    return { is_flat and { false } or nil }, { unreshape(solver:partial(node.inputs)[1], outputs[1]) }
  end
  if sizes[1] then return { reshape_by_codes(data, sizes, CLASSIC_CODES, node:param("reverse")) } end
  -- In the older attribute, 0 is the size to work out.
  local target = rule.tuple(node, "target_shape")
  for position, size in ipairs(target) do
    if size == 0 then target[position] = -1 end
  end
  if target[1] and data[1] and node:param("keep_highest") then target[1] = data[1] end
  return { target[1] and fit(data, target) }
end

local reshape_like = forward(function(node, data, like)
  local function bound(key, shape, default)
    local given = node:param(key) or default
    expect(given >= - #shape and given <= #shape, "%s to lie within %s, got %d", key, shape, given)
    return given < 0 and given + #shape or given
  end
  local middle = rule.part(like, bound("rhs_begin", like, 0) + 1, bound("rhs_end", like, #like))
  local before, after =
    rule.part(data, 1, bound("lhs_begin", data, 0)), rule.part(data, bound("lhs_end", data, #data) + 1)
  return fit(data, rule.join(before, middle, after))
end)

---@param node sg.Node
---@param data sg.Shape
---@return sg.Shape
local function squeeze(node, data)
  local axes, is_listed, shape = node:param("axis") and rule.tuple(node, "axis"), {}, {}
  for _, axis in ipairs(axes or {}) do
    is_listed[axis_of(axis, #data)] = true
    expect(data[axis_of(axis, #data)] == 1, "axis %d of %s to have size 1", axis, data)
  end
  for position, size in ipairs(data) do
    if size ~= 1 or axes and not is_listed[position] then shape[#shape + 1] = size end
  end
  return shape
end

local transpose = forward(function(node, data)
  local axes, shape, seen = rule.tuple(node, "axes"), {}, {}
  if not axes[1] then return reversed(data) end
  for position, axis in ipairs(axes) do
    local from = axis_of(axis, #data)
    expect(#axes == #data and not seen[from], "each axis of %s once, got %s", data, axes)
    shape[position], seen[from] = data[from], true
  end
  return shape
end)

---@param node sg.Node
---@param known table<integer, sg.Shape>
---@param count integer
---@return table? model the shape that they share, open at the axis; nil if none is known
---@return integer position of the axis
local function joined_model(node, known, count)
  local model, position = nil, 0
  for index = 1, count do
    local shape = known[index]
    if shape then
      position = model and position or axis_of(node:param("dim"), #shape)
      model = model or shape
      local agrees = rule.show(rule.with(shape, position, false)) == rule.show(rule.with(model, position, false))
      expect(agrees, "shapes that differ only on axis %d, got %s and %s", position - 1, model, shape)
    end
  end
  return model and rule.with(model, position, false), position
end

---@type sg.Rule
local function concat(node, inputs, outputs)
  local count = #node.inputs
  if node.op == "_npi_concatenate" and node.attrs.dim == "None" then return nil end
  local model, position = joined_model(node, inputs, count)
  if not model then return nil end
  local total, unknown, completed = 0, 0, rule.repeated(model, count)
  for index = 1, count do
    total, unknown = total + (inputs[index] and inputs[index][position] or 0), unknown + (inputs[index] and 0 or 1)
  end
  -- The two directions of a recurrent layer have weights of one size.
  local can_share = unknown == 1 or unknown == 2 and node.op == "_rnn_param_concat"
  if can_share and outputs[1] and #outputs[1] == #model then
    local share = rule.with(model, position, rule.divide(outputs[1][position] - total, unknown))
    for index = 1, count do
      if not inputs[index] then completed[index] = share end
    end
  end
  return { rule.with(model, position, unknown == 0 and total) }, completed
end

---@type sg.Rule
local function stack(node, inputs)
  local count = #node.inputs
  local shape = select(2, next(inputs))
  if not shape then return nil end
  shape = inputs[1] or shape
  local position = axis_of(node:param("axis"), #shape + 1)
  return { rule.join(rule.part(shape, 1, position - 1), { count }, rule.part(shape, position)) },
    rule.repeated(shape, count)
end

---@param node sg.Node
---@param data sg.Shape
---@param sizes_of fun(size: integer): integer[]
---@return sg.Shape[]
local function split(node, data, sizes_of)
  local position, parts = axis_of(node:param("axis"), #data), {}
  for index, size in ipairs(sizes_of(data[position])) do
    local is_squeezed = node:param("squeeze_axis")
    expect(not is_squeezed or size == 1, "parts of size 1 to squeeze, got %d", size)
    parts[index] = is_squeezed and rule.no_scalar(rule.without(data, position)) or rule.with(data, position, size)
  end
  return parts
end

---@type sg.Rule
local function split_evenly(node, inputs)
  local count = rule.required(node, "num_outputs")
  return split(node, inputs[1], function(size) return rule.repeated(rule.divide(size, count), count) end)
end

---@type sg.Rule
local function split_at(node, inputs)
  return split(node, inputs[1], function(size)
    local sections, starts, sizes = node:param("sections"), rule.tuple(node, "indices"), {}
    for index = 1, sections > 0 and sections or #starts do
      if sections > 0 then
        sizes[index] = math.floor(size / sections) + (index <= size % sections and 1 or 0)
      else
        sizes[index] = (starts[index + 1] or size) - starts[index]
      end
    end
    return sizes
  end)
end

local tile = forward(function(node, data)
  local times, shape = rule.required_tuple(node, "reps"), {}
  local rank = math.max(#data, #times)
  for axis = 1, rank do
    shape[axis] = (data[axis - rank + #data] or 1) * (times[axis - rank + #times] or 1)
  end
  return shape
end)

local repeat_elements = forward(function(node, data)
  local axis, times = node:param("axis"), rule.required(node, "repeats")
  if not axis then return { rule.count(data) * times } end
  return rule.with(data, axis_of(axis, #data), data[axis_of(axis, #data)] * times)
end)

---@param data sg.Shape
---@param target sg.Shape
---@return sg.Shape target
local function widen(data, target)
  expect(rule.show(rule.broadcast(data, target)) == rule.show(target), "%s to broadcast to %s", data, target)
  return target
end

local broadcast_to = forward(function(node, data)
  local target = rule.tuple(node, "shape")
  expect(#target == #data, "as many sizes as %s has, got %s", data, target)
  for position, size in ipairs(target) do
    if size == 0 then target[position] = data[position] end
  end
  return widen(data, target)
end)

local broadcast_axis = forward(function(node, data)
  local sizes, target = rule.tuple(node, "size"), rule.part(data)
  for index, axis in ipairs(rule.tuple(node, "axis")) do
    rule.expect(sizes[index], "a size for each axis, got %s", sizes)
    target[axis_of(axis, #data)] = sizes[index]
  end
  return widen(data, target)
end)

local broadcast_like = forward(function(node, data, like)
  if not node:param("lhs_axes") then return widen(data, like) end
  local own_axes, like_axes, target = rule.tuple(node, "lhs_axes"), rule.tuple(node, "rhs_axes"), rule.part(data)
  expect(#like_axes >= #own_axes, "as many rhs_axes as lhs_axes, got %s and %s", like_axes, own_axes)
  for index, axis in ipairs(own_axes) do
    target[axis_of(axis, #data)] = like[axis_of(like_axes[index], #like)]
  end
  return widen(data, target)
end)

local pad = forward(function(node, data)
  local widths, shape = rule.required_tuple(node, "pad_width"), {}
  expect(#widths == 2 * #data, "two widths for each axis of %s, got %s", data, widths)
  for axis, size in ipairs(data) do
    shape[axis] = widths[2 * axis - 1] + size + widths[2 * axis]
  end
  return shape
end)

return {
  Reshape = reshape,
  _np_reshape = forward(function(node, data) return fit(data, rule.required_tuple(node, "newshape")) end),
  _npx_reshape = forward(
    function(node, data)
      return reshape_by_codes(data, rule.required_tuple(node, "newshape"), NUMPY_CODES, node:param("reverse"))
    end
  ),
  reshape_like = { infer_shape = reshape_like, infer_type = rule.like_first },
  Flatten = forward(function(_, data) return { data[1], rule.count(rule.part(data, 2)) } end),
  expand_dims = forward(function(node, data)
    table.insert(data, axis_of(rule.required(node, "axis"), #data + 1), 1)
    return data
  end),
  squeeze = forward(function(node, data) return rule.no_scalar(squeeze(node, data)) end),
  _np_squeeze = forward(squeeze),

  ["transpose _np_transpose"] = transpose,
  SwapAxis = forward(function(node, data)
    local first, second = axis_of(node:param("dim1"), #data), axis_of(node:param("dim2"), #data)
    return rule.with(rule.with(data, first, data[second]), second, data[first])
  end),
  ["reverse _npi_flip _np_roll"] = rule.same_shape,
  depth_to_space = forward(function(node, data)
    local block = rule.required(node, "block_size")
    rule.expect_rank(data, 4)
    return { data[1], rule.divide(data[2], block * block), data[3] * block, data[4] * block }
  end),
  space_to_depth = forward(function(node, data)
    local block = rule.required(node, "block_size")
    rule.expect_rank(data, 4)
    return { data[1], data[2] * block * block, rule.divide(data[3], block), rule.divide(data[4], block) }
  end),

  ["Concat _npi_concatenate _rnn_param_concat"] = concat,
  ["stack _npi_stack"] = stack,
  SliceChannel = split_evenly,
  _split_v2 = split_at,

  tile = tile,
  ["repeat"] = repeat_elements,
  Pad = pad,
  broadcast_to = broadcast_to,
  _npi_broadcast_to = forward(function(node, data) return widen(data, rule.tuple(node, "shape")) end),
  broadcast_axis = broadcast_axis,
  broadcast_like = { infer_shape = broadcast_like, infer_type = rule.like_first },
}
