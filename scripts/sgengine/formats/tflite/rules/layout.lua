-- The shape rules of the operators that move data. Those that build a shape in a run pass its `values` on.
local rule = require("sgengine.inference.open_rules")
local sizes = require("sgengine.inference.sizes")

local forward = rule.forward

---@param shape table
---@param values sg.Size[]?
---@return table shape
local function with_values(shape, values)
  shape.values, shape.dtype = values, values and "int32"
  return shape
end

---@param parts table[]
---@return sg.Size[]? values of them all in a row, if they are int32 of one axis at most
local function joined_values(parts)
  local all = {}
  for _, part in ipairs(parts) do
    if not (part.dtype == "int32" and part.values and #part <= 1) then return nil end
    all = rule.join(all, part.values)
  end
  return #all <= 32 and all or nil
end

---@param data sg.Size[]?
---@param wanted sg.Size[]
---@return sg.Size[]
local function reshaped(data, wanted)
  local count, known, free = data and rule.count(data) or "?", 1, nil ---@type sg.Size, sg.Size, integer?
  for axis, size in ipairs(wanted) do
    rule.expect(not math.type(size) or size >= (free and 0 or -1), "sizes of 0 or more and one -1, got %s", wanted)
    if size == -1 then free = axis else known = sizes.multiply(known, size) end
  end
  local rest = free and (known == 0 and 0 or sizes.divide(count, known)) or 1
  local fits = rule.may_be_equal({ count }, { sizes.multiply(known, rest) })
  rule.expect(fits, "as many elements in %s as in %s", wanted, data)
  return free and rule.with(wanted, free, rest) or rule.part(wanted)
end

---The operand counts only if it is a list. Older files say "no sizes" with one size of 0.
---@type sg.OpenRule
local function reshape(node, inputs)
  local operand, wanted = inputs[2], node:param("new_shape") or {}
  if node.inputs[2] and not operand then return nil end
  if operand and #operand == 1 then
    wanted = rule.or_unknown(rule.whole_values(operand), operand[1])
  elseif #wanted == 1 and wanted[1] == 0 then
    wanted = {}
  end
  return wanted and { reshaped(inputs[1], wanted) }
end

local expand_dims = forward(2, function(_, data, operand)
  local axis = (rule.integers(rule.whole_values(operand)) or {})[1]
  if not axis then return rule.of_rank(#data + 1) end
  local position = rule.axis(axis, #data + 1)
  return with_values(rule.join(rule.part(data, 1, position - 1), { 1 }, rule.part(data, position)),
    joined_values({ data }))
end)

local squeeze = forward(1, function(node, data)
  local axes, is_listed, shape = node:param("squeeze_dims") or {}, {}, {}
  for _, axis in ipairs(axes) do
    is_listed[rule.axis(axis, #data)] = true
  end
  for axis, size in ipairs(data) do
    if not (axes[1] or math.type(size)) then return nil end
    shape[#shape + 1] = not (is_listed[axis] or not axes[1] and size == 1) and size or nil
  end
  return shape
end)

local transpose = forward(2, function(_, data, operand)
  local order, shape = rule.integers(rule.whole_values(operand)), {}
  rule.expect(not order or #order == #data, "an order of %d axes, got %s", #data, order)
  for position in ipairs(data) do
    shape[position] = order and data[rule.axis(order[position], #data)] or "?"
  end
  return shape
end)

---@type sg.OpenRule
local function concatenation(node, inputs)
  if not (inputs[1] and rule.all_known(inputs, #node.inputs)) then return nil end
  if not inputs[1][1] then return { with_values({ #inputs }, joined_values(inputs)) } end
  local axis = rule.axis(node:param("axis"), #inputs[1])
  local shape = rule.with(inputs[1], axis, 0)
  for _, part in ipairs(inputs) do
    local fits = rule.may_be_equal(rule.without(shape, axis), rule.without(part, axis))
    rule.expect(fits, "shapes that differ only in the axis %d, got %s and %s", axis - 1, inputs[1], part)
    shape[axis] = sizes.add(shape[axis], part[axis] or "?")
  end
  return { with_values(shape, joined_values(inputs)) }
end

---@type sg.OpenRule
local function pack(node, inputs)
  local first = inputs[1]
  if not first then return nil end
  local axis = rule.axis(node:param("axis"), #first + 1)
  local shape = rule.join(rule.part(first, 1, axis - 1), { #node.inputs }, rule.part(first, axis))
  return { with_values(shape, not first[1] and rule.all_known(inputs, #node.inputs) and joined_values(inputs) or nil) }
end

---@param change fun(size: sg.Size, values: sg.Size[], axis: integer): sg.Size by the second input's values
---@return sg.OpenRule
local function by_axis(change)
  return forward(2, function(_, data, operand)
    local values, shape = rule.whole_values(operand), {}
    for axis, size in ipairs(data) do
      shape[axis] = values and change(size, values, axis) or "?"
    end
    return shape
  end)
end

---@param grows boolean whether its height and width do
---@return sg.OpenRule
local function blocks(grows)
  return forward(1, function(node, data)
    local block, spatial, deep = node:param("block_size"), sizes.divide, sizes.multiply
    rule.expect(block > 0, "a block_size of 1 or more")
    if grows then spatial, deep = deep, spatial end
    return { rule.ranked(data, 4)[1], spatial(data[2], block), spatial(data[3], block), deep(data[4], block * block) }
  end)
end

---@param position integer of the input that has the sizes
---@return sg.OpenRule
local function stated_by(position)
  return function(_, inputs)
    local operand = inputs[position]
    return operand and { rule.or_unknown(rule.whole_values(operand), operand[1]) }
  end
end

local one_hot = forward(2, function(node, indices, depth)
  local axis = rule.axis(node:param("axis"), #indices + 1)
  return rule.join(rule.part(indices, 1, axis - 1), { rule.scalar({ depth }, 1) }, rule.part(indices, axis))
end)

---@type table<string, sg.OpenRule>
return {
  SHAPE = forward(1, function(node, data)
    return with_values({ #data }, node:param("out_type") == "INT32" and rule.part(data) or nil)
  end),
  RESHAPE = reshape,
  EXPAND_DIMS = expand_dims,
  SQUEEZE = squeeze,
  TRANSPOSE = transpose,
  CONCATENATION = concatenation,
  PACK = pack,
  ["MIRROR_PAD PAD PADV2"] = by_axis(function(size, pads, axis)
    return sizes.add(size, sizes.add(pads[2 * axis - 1] or "?", pads[2 * axis] or "?"))
  end),
  TILE = by_axis(function(size, counts, axis) return sizes.multiply(size, counts[axis] or "?") end),
  DEPTH_TO_SPACE = blocks(true),
  SPACE_TO_DEPTH = blocks(false),
  REVERSE_V2 = rule.like_first,
  FILL = stated_by(1),
  BROADCAST_TO = stated_by(2),
  SCATTER_ND = stated_by(3),
  ONE_HOT = one_hot,
}
