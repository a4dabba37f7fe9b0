-- Kernels that only move elements about.
local arrays = require("sgengine.formats.onnx.kernels.arrays")
local rule = require("sgengine.formats.onnx.rules.onnx_helpers")

-- No sum with it is a position.
local OUTSIDE = -math.huge

---@param walk_of fun(axis: integer, size: integer, strides: integer[]): number[]?
---@param data sg.onnx.Array
---@param shape integer[]
---@param fill any
---@return any[]?, string?
local function follow(walk_of, data, shape, fill)
  local walk, strides = {}, arrays.strides(data)
  for axis, size in ipairs(shape) do
    walk[axis] = walk_of(axis, size, strides)
    if not walk[axis] then return nil end
  end
  return arrays.pick(data, arrays.positions(walk), fill)
end

---@type sg.onnx.Kernel
local function transpose(_, inputs, shape)
  return follow(
    function(axis, size, strides) return arrays.steps(size, 0, strides[shape.plan[axis]]) end,
    inputs[1],
    shape
  )
end

---@type sg.onnx.Kernel
local function slice(_, inputs, shape)
  return follow(function(axis, size, strides)
    local part = shape.plan[axis] or { start = 0, step = 1 }
    return math.type(part.start) and arrays.steps(size, part.start * strides[axis], part.step * strides[axis]) or nil
  end, inputs[1], shape)
end

---For each mode, the index that one outside an axis stands for.
---@type table<string, fun(index: integer, size: integer): number?>
local PADDING = {
  constant = function() return OUTSIDE end,
  edge = function(index, size) return index < 0 and 0 or size - 1 end,
  wrap = function(index, size) return index % size end,
  reflect = function(index, size)
    local mirrored = index < 0 and -index or 2 * (size - 1) - index
    return mirrored >= 0 and mirrored < size and mirrored or nil
  end,
}

---@param data sg.onnx.Array
---@param before integer[] by axis
---@param mode string
---@return fun(axis: integer, size: integer, strides: integer[]): number[]?
local function padded_walk(data, before, mode)
  return function(axis, size, strides)
    local offsets, length, first = {}, data[axis], -(before[axis] or 0)
    -- The runtime cuts before it pads, which only a constant does not show.
    if mode ~= "constant" and (first > 0 or first + size < length or length == 0) then return nil end
    for index = first, first + size - 1 do
      local source = index >= 0 and index < length and index or PADDING[mode](index, length)
      if not source then return nil end
      offsets[#offsets + 1] = source == OUTSIDE and source or source * strides[axis]
    end
    return offsets
  end
end

---@type sg.onnx.Kernel
local function pad(node, inputs, shape)
  local mode, fill = node:param("mode") or "constant", inputs[3] and inputs[3].values[1] or node:param("value") or 0
  if not (PADDING[mode] and shape.plan and rule.integers(inputs[2] and inputs[2].values or {})) then return nil end
  return follow(padded_walk(inputs[1], shape.plan, mode), inputs[1], shape, fill)
end

---@type sg.onnx.Kernel
local function tile(_, inputs, shape) return follow(padded_walk(inputs[1], {}, "wrap"), inputs[1], shape) end

---@type sg.onnx.Kernel
local function gather(node, inputs)
  local data, chosen = inputs[1], {}
  local axis = rule.axis(node:param("axis"), #data)
  for position, index in ipairs(inputs[2].values) do
    index = arrays.index(index, data[axis])
    if not index then return nil end
    chosen[position] = index * arrays.strides(data)[axis]
  end
  local function walk_of(at, size, strides) return at == axis and chosen or arrays.steps(size, 0, strides[at]) end
  return follow(walk_of, data, data)
end

---@type sg.onnx.Kernel
local function gather_elements(node, inputs, shape)
  local data, walk, strides = inputs[1], {}, arrays.strides(inputs[1])
  local axis = rule.axis(node:param("axis"), #data)
  for at, size in ipairs(shape) do
    if #shape ~= #data or at ~= axis and size > data[at] then return nil end
    walk[at] = arrays.steps(size, 0, at == axis and 0 or strides[at])
  end
  local positions = arrays.positions(walk)
  for place, position in ipairs(positions) do
    local index = arrays.index(inputs[2].values[place], data[axis])
    if not index then return nil end
    positions[place] = position + index * strides[axis]
  end
  return arrays.pick(data, positions)
end

---@param data sg.onnx.Array
---@param indices sg.onnx.Array whose last axis holds the first coordinates of a block of the data
---@return integer[]? positions of the elements of all those blocks
local function block_positions(data, indices)
  local depth, strides, starts = indices[#indices] or 0, arrays.strides(data), {}
  if depth < 1 or depth > #data then return nil end
  for first = 0, #indices.values - 1, depth do
    local start = 0
    for axis = 1, depth do
      local index = arrays.index(indices.values[first + axis], data[axis])
      if not index then return nil end
      start = start + index * strides[axis]
    end
    starts[#starts + 1] = start
  end
  return arrays.positions({ starts, arrays.steps(strides[depth], 0, 1) })
end

---@type sg.onnx.Kernel
local function gather_nd(node, inputs)
  local positions = (node:param("batch_dims") or 0) == 0 and block_positions(inputs[1], inputs[2])
  if positions then return arrays.pick(inputs[1], positions) end
end

---@type sg.onnx.Kernel
local function scatter_nd(node, inputs)
  local data, updates, is_written = inputs[1], inputs[3].values, {}
  local positions = (node:param("reduction") or "none") == "none"
    and #updates <= #data.values
    and block_positions(data, inputs[2])
  if not positions or #positions ~= #updates then return nil end
  local values = rule.part(data.values)
  for index, position in ipairs(positions) do
    if is_written[position] then return nil end
    values[position], is_written[position] = updates[index], true
  end
  return values, data.dtype
end

---@type sg.onnx.Kernel
local function concat(node, inputs, shape)
  local axis, values = rule.axis(node:param("axis") or 1, #shape), {}
  for block = 0, rule.count(rule.part(shape, 1, axis - 1)) - 1 do
    for _, part in ipairs(inputs) do
      local length = rule.count(rule.part(part, axis))
      table.move(part.values, block * length + 1, (block + 1) * length, #values + 1, values)
    end
  end
  return values, inputs[1].dtype
end

---@type sg.onnx.Kernel
local function triangle(node, inputs, shape)
  local diagonal, is_upper = inputs[2] and inputs[2].values[1] or 0, node:param("upper") ~= 0
  if #shape < 2 or not math.type(diagonal) then return nil end
  local walk = {
    arrays.steps(rule.count(rule.part(shape, 1, #shape - 2)) --[[@as integer]], 0, 0),
  }
  walk[2], walk[3] = arrays.steps(shape[#shape - 1], -1, -1), arrays.steps(shape[#shape], 0, 1)
  local values = arrays.positions(walk)
  for index, distance in ipairs(values) do
    local is_kept = distance == diagonal or (distance > diagonal) == is_upper
    values[index] = is_kept and inputs[1].values[index] or 0
  end
  return values, inputs[1].dtype
end

return {
  ["Identity Reshape Flatten Squeeze Unsqueeze"] = function(_, inputs) return inputs[1].values, inputs[1].dtype end,
  Expand = function(_, inputs, shape) return arrays.pick(inputs[1], arrays.broadcast_positions(inputs[1], shape)) end,
  Transpose = transpose,
  ["Slice Split"] = slice,
  Pad = pad,
  Tile = tile,
  Gather = gather,
  GatherElements = gather_elements,
  GatherND = gather_nd,
  ScatterND = scatter_nd,
  Concat = concat,
  Trilu = triangle,
}
