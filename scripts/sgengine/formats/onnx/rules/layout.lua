-- Operators that move elements about, or read a shape.
local core = require("sgengine.core")
local rule = require("sgengine.formats.onnx.rules.onnx_helpers")
local tables = require("sgengine.util.tables")

local expect, forward = rule.expect, rule.forward

---The size that makes `shape`, which lacks one, hold as much as `data`. Symbols on both sides cancel.
---@param data table
---@param shape table
---@return sg.Size
local function missing_size(data, shape)
  local symbols, product, divisor = {}, 1, 1
  for _, size in ipairs(data) do
    if math.type(size) then
      product = product * size
    else
      symbols[#symbols + 1] = size
    end
  end
  for _, size in ipairs(shape) do
    local place = nil
    for position, symbol in ipairs(symbols) do
      if symbol == size and size ~= "?" then place = position end
    end
    if not (place or math.type(size)) then return "?" end
    if place then
      table.remove(symbols, place)
    else
      divisor = divisor * size
    end
  end
  if divisor == 0 or product % divisor ~= 0 then return "?" end
  return rule.multiply(rule.count(symbols), rule.divide(product, divisor))
end

---Its rank is the length of its operand, even where nothing is known of the data.
---@type sg.onnx.Rule
local function reshape(node, inputs)
  local data, sizes, shape, free = inputs[1], rule.or_unknown(rule.operand(node, inputs, 2, "shape")), {}, nil
  for axis, size in ipairs(sizes or {}) do
    shape[axis] = size == 0 and node:param("allowzero") ~= 1 and (data and data[axis] or "?") or size
    if size == -1 then free = axis end
  end
  if free then shape[free] = data and missing_size(data, rule.without(shape, free)) or "?" end
  local fits = not (sizes and data) or rule.may_be_equal({ rule.count(data) }, { rule.count(shape) })
  expect(fits, "as many elements in %s as in %s", sizes, data)
  return { sizes and rule.with_values(shape, data and data.values) }
end

local flatten = forward(1, function(node, data)
  local axis = node:param("axis")
  expect(axis >= -#data and axis <= #data, "an axis from %d to %d, got %d", -#data, #data, axis)
  axis = axis < 0 and axis + #data or axis
  return { rule.count(rule.part(data, 1, axis)), rule.count(rule.part(data, axis + 1)) }
end)

---@param axes integer[]
---@param rank integer
---@return table<integer, true> positions from 1
local function positions_of(axes, rank)
  return tables.set(tables.map(axes, function(axis) return rule.axis(axis, rank) end))
end

---@type sg.onnx.Rule
local function squeeze(node, inputs)
  local data, shape, axes, count = inputs[1], {}, rule.operand(node, inputs, 2, "axes")
  -- An empty list squeezes nothing, or all that it can, by the runtime.
  if count == 0 and (axes or not rule.integers(data)) then return nil end
  if count ~= 0 and not rule.integers(axes) then
    return { rule.of_rank(math.type(count or "") and #data - count or nil) }
  end
  local is_listed = axes and positions_of(axes, #data)
  for position, size in ipairs(data) do
    if is_listed and not is_listed[position] or not is_listed and size ~= 1 then shape[#shape + 1] = size end
  end
  return { rule.with_values(shape, data.values) }
end

---@type sg.onnx.Rule
local function unsqueeze(node, inputs)
  local data, axes, count = inputs[1], rule.operand(node, inputs, 2, "axes")
  if not (axes and rule.integers(axes)) then
    return { rule.of_rank(math.type(count or "") and #data + count or nil) }
  end
  local shape = rule.part(data)
  local positions = tables.sorted_keys(positions_of(axes, #data + #axes))
  expect(#positions == #axes, "each axis once, got %s", axes)
  table.sort(positions)
  for _, position in ipairs(positions) do
    table.insert(shape, position, 1)
  end
  return { rule.with_values(shape, data.values) }
end

local transpose = forward(1, function(node, data)
  local order, shape = node:param("perm"), {}
  expect(not order or #order == #data, "a perm for each axis of %s", data)
  for axis = 1, #data do
    shape[axis] = data[order and rule.axis(order[axis], #data) or #data + 1 - axis]
  end
  return shape
end)

---@type sg.onnx.Rule
local function concat(node, inputs)
  local shape, values, length = nil, {}, 0 ---@type table?, table?, sg.Size
  for position = 1, core.input_count(node) do
    local part = inputs[position]
    local axis = part and rule.axis(node:param("axis") or 1, #part)
    if part then
      shape = shape or rule.with(part, axis, "?")
      expect(rule.may_be_equal(shape, part), "shapes that differ in one axis at most, got %s and %s", shape, part)
      for other, size in ipairs(part) do
        shape[other] = other == axis and "?" or rule.better(shape[other], size)
      end
    end
    length = rule.add(length, part and part[axis] or "?")
    local count = part and #part == 1 and part[1]
    local known = part and rule.or_unknown(part.values, count or nil)
    values = values and known and tables.append(values, known)
  end
  return { shape and rule.with_values(rule.with(shape, rule.axis(node:param("axis") or 1, #shape), length), values) }
end

---@type sg.onnx.Rule
local function split(node, inputs)
  local data, shapes, parts = inputs[1], {}, #node.outputs
  local axis, sizes, count = rule.axis(node:param("axis") or 0, #data), rule.operand(node, inputs, 2, "split")
  local whole = data[axis]
  local each = count == 0 and math.type(whole) and math.ceil(whole / parts)
  for index = 1, parts do
    local size = sizes and sizes[index] or "?"
    if each then size = math.max(0, math.min(each, whole - each * (index - 1))) end
    shapes[index] = rule.with_values(rule.with(data, axis, size), each == 1 and data.values and { data.values[index] })
  end
  return shapes
end

---@type sg.onnx.Rule
local function expand(node, inputs)
  local data, sizes = inputs[1], rule.or_unknown(rule.operand(node, inputs, 2, "shape"))
  local shape = sizes and rule.broadcast(data, sizes)
  return { shape and rule.with_values(shape, data.values) }
end

---@type sg.onnx.Rule
local function tile(node, inputs)
  local shape, repeats = {}, rule.operand(node, inputs, 2, "repeats")
  for axis, size in ipairs(inputs[1]) do
    shape[axis] = rule.multiply(size, repeats and repeats[axis] or "?")
  end
  return { shape }
end

---@type sg.onnx.Rule
local function pad(node, inputs)
  local shape, pads, axes, count =
    rule.part(inputs[1]), rule.operand(node, inputs, 2, "pads"), rule.operand(node, inputs, 4, "axes")
  if not pads or count ~= 0 and not rule.integers(axes) then return { rule.of_rank(#shape) } end
  local half = axes and #axes or #shape
  expect(#pads == 2 * half, "%d pads, got %d", 2 * half, #pads)
  for index = 1, half do
    local axis = axes and rule.axis(axes[index], #shape) or index
    shape[axis] = rule.add(shape[axis], rule.add(pads[index], pads[half + index]))
  end
  return { shape }
end

---@param inward boolean from space to depth
---@return sg.onnx.Rule
local function blocks(inward)
  return forward(1, function(node, data)
    expect(#data == 4, "an input of 4 dimensions, got %s", data)
    local size, deeper, wider = rule.required(node, "blocksize"), rule.divide, rule.multiply
    if inward then
      deeper, wider = wider, deeper
    end
    return { data[1], deeper(data[2], size * size), wider(data[3], size), wider(data[4], size) }
  end)
end

---@type sg.onnx.Rule
local function shape_of(node, inputs)
  local data = inputs[1]
  if not data then return { { "?" } } end
  local function clamp(axis) return math.max(0, math.min(#data, axis < 0 and axis + #data or axis)) end
  local sizes = rule.part(data, clamp(node:param("start") or 0) + 1, clamp(node:param("end") or #data))
  return { rule.with_values({ #sizes }, sizes) }
end

return {
  Reshape = reshape,
  Flatten = flatten,
  Squeeze = squeeze,
  Unsqueeze = unsqueeze,
  Transpose = transpose,
  Concat = concat,
  Split = split,
  Expand = expand,
  Tile = tile,
  Pad = pad,
  SpaceToDepth = blocks(true),
  DepthToSpace = blocks(false),
  Shape = shape_of,
  Size = function(_, inputs) return { rule.with_values({}, inputs[1] and { rule.count(inputs[1]) }) } end,
}
