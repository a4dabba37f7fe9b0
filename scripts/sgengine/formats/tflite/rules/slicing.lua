-- The shape rules of the operators that take parts of a tensor.
local rule = require("sgengine.inference.open_rules")
local sizes = require("sgengine.inference.sizes")

local forward = rule.forward

---@param operand table?
---@return integer[]?
local function integers_in(operand) return rule.integers(rule.whole_values(operand)) end

---@param place integer
---@param size integer
---@param step integer
---@return integer
local function clamped(place, size, step)
  local least = step > 0 and 0 or -1
  return math.max(least, math.min(place < 0 and place + size or place, size + least))
end

---@param size sg.Size
---@param start integer? nil for an end that is left open, as for the next
---@param stop integer?
---@param step integer
---@return sg.Size count
---@return integer? first
local function stretch(size, start, stop, step)
  rule.expect(step ~= 0, "strides other than 0")
  if not (start or stop) and step == 1 then return size, 0 end
  if not math.type(size) then return "?" end
  ---@cast size integer
  local first = start and clamped(start, size, step) or step > 0 and 0 or size - 1
  local last = stop and clamped(stop, size, step) or step > 0 and size or -1
  return math.max(0, -((first - last) // step)), first
end

---Each entry of the operands stands for an axis, for a new one, or for all that no other stands for.
---@param node sg.Node
---@param rank integer
---@param count integer of entries
---@return integer[] entries with 0 for an axis that is taken whole
local function entries_by_axis(node, rank, count)
  local ellipsis, new, entries, named = node:param("ellipsis_mask"), node:param("new_axis_mask"), {}, 0
  for entry = 1, count do
    named = named + (1 - ((ellipsis | new) >> (entry - 1) & 1))
  end
  rule.expect(named <= rank, "at most %d axes to slice, got %d", rank, named)
  local whole = rule.repeated(0, rank - named)
  for entry = 1, count do
    local is_ellipsis = ellipsis >> (entry - 1) & 1 == 1
    entries = rule.join(entries, is_ellipsis and whole or { entry })
    if is_ellipsis then whole = {} end
  end
  return rule.join(entries, whole)
end

local strided_slice = forward(4, function(node, data, begin, finish, strides)
  local starts, stops, steps = integers_in(begin), integers_in(finish), integers_in(strides)
  if not math.type(begin[1] or "") or begin[1] > 32 then return nil end
  local shape, axis, first = {}, 1, nil
  for _, entry in ipairs(entries_by_axis(node, #data, begin[1])) do
    local function has(mask) return entry > 0 and node:param(mask .. "_mask") >> (entry - 1) & 1 == 1 end
    local start, stop, step = starts and starts[entry], stops and stops[entry], steps and steps[entry]
    if has("new_axis") then
      shape[#shape + 1] = 1
    elseif has("shrink_axis") then
      first, axis = start and math.type(data[axis]) and (has("begin") and 0 or clamped(start, data[axis], 1)), axis + 1
    elseif start and stop and step and not node:param("offset") then
      local from, to = not has("begin") and start or nil, not has("end") and stop or nil
      shape[#shape + 1], first = stretch(data[axis], from, to, step)
      first, axis = step == 1 and first or nil, axis + 1
    else
      shape[#shape + 1], axis = (entry == 0 or step == 1 and has("begin") and has("end")) and data[axis] or "?", axis + 1
    end
  end
  if #data == 1 and #shape <= 1 and data.values and first and first + (shape[1] or 1) <= #data.values then
    shape.values, shape.dtype = rule.part(data.values, first + 1, first + (shape[1] or 1)), data.dtype
  end
  return shape
end)

local slice = forward(3, function(_, data, begin, size)
  local starts, counts, shape = rule.whole_values(begin) or {}, rule.whole_values(size) or {}, {}
  for axis, whole in ipairs(data) do
    local count = counts[axis] or "?"
    shape[axis] = count == -1 and sizes.subtract(whole, starts[axis] or "?") or math.type(count) and count or "?"
  end
  return shape
end)

---@param node sg.Node
---@param data sg.Size[]?
---@param operand table? with the axis
---@param size_of fun(whole: sg.Size, index: integer): sg.Size
---@return table[]?
local function parts(node, data, operand, size_of)
  local axis, shapes = (integers_in(operand) or {})[1], {}
  for index in ipairs(data and node.outputs or {}) do
    ---@cast data table
    local position = axis and rule.axis(axis, #data)
    shapes[index] = position and rule.with(data, position, size_of(data[position], index)) or rule.of_rank(#data)
  end
  return data and shapes
end

---@type sg.OpenRule
local function split_by_sizes(node, inputs)
  local counts = integers_in(inputs[2]) or {}
  return parts(node, inputs[1], inputs[3], function(whole, index)
    if counts[index] ~= -1 then return counts[index] or "?" end
    for _, count in ipairs(counts) do
      whole = sizes.subtract(whole, math.max(0, count))
    end
    return whole
  end)
end

local gather = forward(2, function(node, data, indices)
  local axis, batch = rule.axis(node:param("axis"), #data), node:param("batch_dims")
  local own = rule.part(indices, (batch < 0 and batch + #indices or batch) + 1)
  return rule.join(rule.part(data, 1, axis - 1), own, rule.part(data, axis + 1))
end)

---@type table<string, sg.OpenRule>
return {
  STRIDED_SLICE = strided_slice,
  SLICE = slice,
  SPLIT = function(node, inputs)
    return parts(node, inputs[2], inputs[1], function(whole) return sizes.divide(whole, #node.outputs) end)
  end,
  SPLIT_V = split_by_sizes,
  UNPACK = function(node, inputs)
    local data = inputs[1]
    return data and rule.repeated(rule.without(data, rule.axis(node:param("axis"), #data)), #node.outputs)
  end,
  GATHER = gather,
  GATHER_ND = forward(2, function(_, data, indices)
    local depth = indices[#indices]
    return math.type(depth or "") and rule.join(rule.part(indices, 1, #indices - 1), rule.part(data, depth + 1)) or nil
  end),
  EMBEDDING_LOOKUP = forward(2, function(_, indices, table) return rule.join(indices, rule.part(table, 2)) end),
}
