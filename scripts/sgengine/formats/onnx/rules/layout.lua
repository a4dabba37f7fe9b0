-- Operators that move elements about, or read a shape.
local core = require("sgengine.core")
local joining = require("sgengine.formats.onnx.rules.joining")
local rule = require("sgengine.formats.onnx.rules.onnx_helpers")
local sizes = require("sgengine.inference.sizes")
local tables = require("sgengine.util.tables")

local expect, forward = rule.expect, rule.forward

local UINT32 = 12

---The size that makes `shape`, which lacks one, hold as much as `data`. Sizes on both sides cancel first,
---since a product of them may be too long to keep.
---@param data table
---@param shape table
---@return sg.Size
local function missing_size(data, shape)
  local dividend, divisor = rule.part(data), {}
  for _, size in ipairs(shape) do
    local place = nil
    for position, other in ipairs(dividend) do
      if other == size and size ~= "?" and size ~= 0 then place = position end
    end
    if place then
      table.remove(dividend, place)
    else
      divisor[#divisor + 1] = size
    end
  end
  local count, part = rule.count(dividend), rule.count(divisor)
  if math.type(count) and math.type(part) and part ~= 0 and count % part ~= 0 then
    expect(not rule.integers(data) or not rule.integers(shape), "%s to fill whole blocks of %s", data, shape)
    return "?"
  end
  return sizes.divide(count, part)
end

---An expression that can be -1 is no size unless the number of elements shows that it is one.
---@param shape table
---@param data table?
local function forget_sizes_that_may_be_negative(shape, data)
  if data and rule.count(data) ~= "?" and rule.count(data) == rule.count(shape) then return end
  local is_size = tables.set(data or {})
  for axis, size in ipairs(shape) do
    if not (math.type(size) or is_size[size] or sizes.is_at_least(size, 0)) then shape[axis] = "?" end
  end
end

---A computed size may be 0 in a run, which stands for the data's size on that axis, or -1.
---@param size sg.Size
---@param axis integer
---@param data table?
---@param zero_keeps boolean
---@return boolean whether the result has that size in every run that succeeds
local function is_taken_as_given(size, axis, data, zero_keeps)
  if math.type(size) or sizes.is_at_least(size, 1) then return true end
  if not (sizes.is_at_least(size, 0) or tables.set(data or {})[size]) then return false end
  return not zero_keeps or data ~= nil and (not data[axis] or sizes.is_multiple(data[axis], size))
end

---@param shape table with the sizes of the operand
---@param data table?
---@param zero_keeps boolean
---@return integer? axis whose size follows from the others, since it is the only one that is not certain
local function keep_certain_sizes(shape, data, zero_keeps)
  local open = {}
  for axis, size in ipairs(shape) do
    if size == "?" or not is_taken_as_given(size, axis, data, zero_keeps) then
      shape[axis], open[#open + 1] = "?", axis
    end
  end
  return #open == 1 and rule.is_never_empty(rule.without(shape, open[1])) and open[1] or nil
end

---Its rank is the length of its operand, even where nothing is known of the data.
---@type sg.OpenRule
local function reshape(node, inputs)
  local data, wanted, shape, free = inputs[1], rule.or_unknown(rule.operand(node, inputs, 2, "shape")), {}, nil
  if not wanted then return nil end
  local zero_keeps = node:param("allowzero") ~= 1
  for axis, size in ipairs(wanted) do
    shape[axis] = size == 0 and zero_keeps and (data and data[axis] or "?") or size
    if size == -1 then free = axis end
  end
  if inputs.is_certain then free = keep_certain_sizes(shape, data, zero_keeps) or free end
  if free then
    shape[free] = data and missing_size(data, rule.without(shape, free)) or "?"
  else
    forget_sizes_that_may_be_negative(shape, data)
  end
  local fits = not data or rule.may_be_equal({ rule.count(data) }, { rule.count(shape) })
  expect(fits, "as many elements in %s as in %s", wanted, data)
  return { shape }
end

local flatten = forward(1, function(node, data)
  local axis = node:param("axis")
  expect(axis >= - #data and axis <= #data, "an axis from %d to %d, got %d", - #data, #data, axis)
  axis = axis < 0 and axis + #data or axis
  return { rule.count(rule.part(data, 1, axis)), rule.count(rule.part(data, axis + 1)) }
end)

---@param axes integer[]
---@param rank integer
---@return table<integer, true> positions from 1
local function positions_of(axes, rank)
  return tables.set(tables.map(axes, function(axis) return rule.axis(axis, rank) end))
end

---@type sg.OpenRule
local function squeeze(node, inputs)
  local data, shape, axes, count = inputs[1], {}, rule.operand(node, inputs, 2, "axes")
  -- An empty list squeezes nothing, or all that it can, by the runtime.
  if count == 0 and (axes or not rule.integers(data)) then return nil end
  if count ~= 0 and not rule.integers(axes) then
    return { rule.of_rank(math.type(count or "") and #data - count or nil) }
  end
  local is_listed = axes and positions_of(axes, #data)
  for position, size in ipairs(data) do
    local is_too_large = is_listed and is_listed[position] and not rule.may_be_equal({ size }, { 1 })
    expect(not is_too_large, "the size 1 on each axis of %s in %s", axes, data)
    if is_listed and not is_listed[position] or not is_listed and size ~= 1 then shape[#shape + 1] = size end
  end
  return { shape }
end

---@type sg.OpenRule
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
  return { shape }
end

local transpose = forward(1, function(node, data)
  local order, shape, sources = node:param("perm"), {}, {}
  expect(not order or #order == #data, "a perm for each axis of %s", data)
  for axis = 1, #data do
    sources[axis] = order and rule.axis(order[axis], #data) or #data + 1 - axis
    shape[axis] = data[sources[axis]]
  end
  return rule.with_plan(shape, sources)
end)

---@type sg.OpenRule
local function concat(node, inputs) return { joining.concat(inputs, core.input_count(node), node:param("axis") or 1) } end

---@param node sg.Node
---@param whole sg.Size
---@return sg.Size[] lengths of equal parts, of which the last may be shorter
local function equal_parts(node, whole)
  local count = #node.outputs
  if not (node:param("num_outputs") or math.type(whole)) then
    return rule.repeated(sizes.divide(whole, count), count)
  end
  local each, lengths = sizes.divide_up(whole, count), {}
  for index = 1, count do
    lengths[index] = sizes.max(0, sizes.min(each, sizes.subtract(whole, sizes.multiply(each, index - 1))))
  end
  return lengths
end

---@type sg.OpenRule
local function split(node, inputs)
  local data, shapes = inputs[1], {}
  local axis, lengths, count = rule.axis(node:param("axis") or 0, #data), rule.operand(node, inputs, 2, "split")
  if count == 0 then lengths = equal_parts(node, data[axis]) end
  local start = 0 ---@type sg.Size
  for index = 1, #node.outputs do
    local length = lengths and lengths[index] or "?"
    shapes[index] = rule.with_plan(rule.with(data, axis, length), { [axis] = { start = start, step = 1 } })
    start = sizes.add(start, length)
  end
  expect(rule.may_be_equal({ start }, { data[axis] }), "parts that add up to %s, got %s", { data[axis] }, lengths)
  return shapes
end

---@type sg.OpenRule
local function expand(node, inputs)
  local wanted = rule.or_unknown(rule.operand(node, inputs, 2, "shape"))
  return { wanted and rule.broadcast(inputs[1], wanted) }
end

---@type sg.OpenRule
local function tile(node, inputs)
  local shape, repeats = {}, rule.operand(node, inputs, 2, "repeats")
  for axis, size in ipairs(inputs[1]) do
    shape[axis] = sizes.multiply(size, repeats and repeats[axis] or "?")
  end
  return { shape }
end

---@type sg.OpenRule
local function pad(node, inputs)
  local shape, pads, axes, count =
    rule.part(inputs[1]), rule.operand(node, inputs, 2, "pads"), rule.operand(node, inputs, 4, "axes")
  if not pads or count ~= 0 and not rule.integers(axes) then return { rule.of_rank(#shape) } end
  local half, before = axes and #axes or #shape, {}
  expect(#pads == 2 * half, "%d pads, got %d", 2 * half, #pads)
  for index = 1, half do
    local axis = axes and rule.axis(axes[index], #shape) or index
    shape[axis], before[axis] = sizes.add(shape[axis], sizes.add(pads[index], pads[half + index])), pads[index]
  end
  return { rule.with_plan(shape, before) }
end

---@param inward boolean from space to depth
---@return sg.OpenRule
local function blocks(inward)
  return forward(1, function(node, data)
    expect(#data == 4, "an input of 4 dimensions, got %s", data)
    local size, deeper, wider = rule.required(node, "blocksize"), sizes.divide, sizes.multiply
    if inward then
      deeper, wider = wider, deeper
    end
    return { data[1], deeper(data[2], size * size), wider(data[3], size), wider(data[4], size) }
  end)
end

---@type sg.OpenRule
local function shape_of(node, inputs)
  local data = inputs[1]
  if not data then return { { "?" } } end
  local function clamp(axis) return math.max(0, math.min(#data, axis < 0 and axis + #data or axis)) end
  local part = rule.part(data, clamp(node:param("start") or 0) + 1, clamp(node:param("end") or #data))
  return { rule.with_plan({ #part }, part) }
end

---@type sg.OpenRule
local function center_crop(node, inputs)
  local shape, wanted, axes = rule.part(inputs[1]), rule.whole_values(inputs[2]) or {}, node:param("axes")
  for index = 1, axes and #axes or #shape do
    shape[axes and rule.axis(axes[index], #shape) or index] = wanted[index] or "?"
  end
  return { shape }
end

local pack = forward(1, function(node, data)
  local axis, bits = rule.axis(node:param("axis"), #data), node:param("bits")
  local word_bits = node:param("output_type") == UINT32 and 32 or 8
  return rule.with(data, axis, bits and sizes.divide_up(sizes.multiply(data[axis], bits), word_bits) or "?")
end)

---@type sg.OpenRule
local function unpack(node, inputs)
  return { rule.with(inputs[1], rule.axis(node:param("axis"), #inputs[1]), rule.scalar(inputs, 2)) }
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
  Size = function(_, inputs) return { rule.with_plan({}, inputs[1] and { rule.count(inputs[1]) }) } end,
  CenterCropPad = center_crop,
  Pack = pack,
  Unpack = unpack,
  DequantizePacked = function(node) return { node:param("shape") } end,
}
