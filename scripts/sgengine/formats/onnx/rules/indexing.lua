-- Operators that pick elements.
local rule = require("sgengine.formats.onnx.rules.onnx_helpers")
local sizes = require("sgengine.inference.sizes")

local forward = rule.forward

-- Exporters write "to the end" as one of the largest integers, of 32 or 64 bits. A symbol is rarely as large.
local FAR = 2 ^ 31 - 1

---@param number sg.Size
---@return boolean whether it is far, though a size could be larger still
local function may_be_reached(number)
  if not math.type(number) then return false end
  return number >= FAR and number < math.maxinteger or number <= -FAR and number > -math.maxinteger
end

---@param index sg.Size from the end if it is negative
---@param size sg.Size
---@param least sg.Size
---@param most sg.Size
---@return sg.Size
local function clamp(index, size, least, most)
  if index == size and size ~= "?" then return most end
  if math.type(index) and not math.type(size) and (index >= FAR or index <= -FAR) then
    return index > 0 and most or least
  end
  if sizes.is_at_least(-1, index) then return sizes.max(least, sizes.add(index, size)) end
  if index == 0 and most == size then return 0 end
  -- `n - 1` might be negative, but not where it is the middle of `2 * n - 1` elements, since no size is.
  local is_from_start = sizes.is_at_least(index, 0) or sizes.is_at_least(index, sizes.divide(size, 2))
  return is_from_start and sizes.min(index, most) or "?"
end

---@param size sg.Size
---@param first sg.Size
---@param stop sg.Size
---@param step sg.Size
---@return sg.Size length
---@return sg.Size? start from 0
local function sliced(size, first, stop, step)
  if not math.type(step) or step == 0 then return "?" end
  ---@cast step integer
  -- Going backwards, ONNX Runtime takes that for "to the start", and the standard does not.
  if step < 0 and (stop == FAR or stop == math.maxinteger) then return "?" end
  local last = step > 0 and size or sizes.subtract(size, 1)
  first, stop = clamp(first, size, 0, last), clamp(stop, size, step > 0 and 0 or -1, last)
  if first == 0 and stop == size and step == 1 or size == 0 then return size, 0 end
  local span = step > 0 and sizes.subtract(stop, first) or sizes.min(size, sizes.subtract(first, stop))
  local stride = step > -FAR and step < FAR and math.abs(step)
    or math.max(1, math.tointeger(size) or math.tointeger(FAR))
  return sizes.divide_up(sizes.max(0, span), stride), first
end

---ONNX Runtime takes the largest int32 for "to the end" even on a longer axis.
---@param size sg.Size
---@param first sg.Size
---@param stop sg.Size
---@param step sg.Size
---@return boolean whether `sliced` is right only if the size is not far
local function needs_small_size(size, first, stop, step)
  if math.type(size) then return size > FAR and stop == FAR end
  local is_long_step = math.type(step) ~= nil and (step >= FAR or step <= -FAR)
  return is_long_step or may_be_reached(first) or stop ~= FAR and may_be_reached(stop)
end

---@type sg.OpenRule
local function slice(node, inputs)
  local data = inputs[1]
  local starts, count = rule.operand(node, inputs, 2, "starts")
  local ends, axes, axis_count = rule.operand(node, inputs, 3, "ends"), rule.operand(node, inputs, 4, "axes")
  local steps, step_count = rule.operand(node, inputs, 5, "steps")
  count = axes and #axes or count
  if not math.type(count or "") or axis_count ~= 0 and not rule.integers(axes) then return { rule.of_rank(#data) } end
  local shape, plan = rule.part(data), {}
  for index = 1, math.min(count --[[@as integer]], #data) do
    local axis, step = rule.axis(axes and axes[index] or index - 1, #data), steps and steps[index] or "?"
    if step_count == 0 then step = 1 end
    local first, stop = starts and starts[index] or "?", ends and ends[index] or "?"
    local length, start = sliced(data[axis], first, stop, step)
    if inputs.is_certain and needs_small_size(data[axis], first, stop, step) then length = "?" end
    shape[axis], plan[axis] = length, { start = start, step = step }
  end
  return { rule.with_plan(shape, plan) }
end

local gather = forward(2, function(node, data, indices)
  local axis = rule.axis(node:param("axis"), #data)
  return rule.join(rule.part(data, 1, axis - 1), indices, rule.part(data, axis + 1))
end)

local gather_nd = forward(2, function(node, data, indices)
  local depth = indices[#indices]
  if not math.type(depth or "") then return nil end
  return rule.join(rule.part(indices, 1, #indices - 1), rule.part(data, (node:param("batch_dims") or 0) + depth + 1))
end)

---@type sg.OpenRule
local function top_k(node, inputs)
  local data = inputs[1]
  local axis, count = rule.axis(node:param("axis"), #data), node:param("k") or rule.scalar(inputs, 2)
  local is_too_short = math.type(count) and math.type(data[axis]) and data[axis] < count
  rule.expect(not is_too_short, "at least %s elements on axis %d of %s", count, axis - 1, data)
  local shape = rule.with(data, axis, count)
  return { shape, shape }
end

---@type sg.OpenRule
local function one_hot(node, inputs)
  local shape, depth = rule.part(inputs[1]), rule.scalar(inputs, 2, true)
  if math.type(depth) == "float" then depth = math.tointeger((math.modf(depth))) or "?" end
  table.insert(shape, rule.axis(node:param("axis"), #shape + 1), depth)
  return { shape }
end

---@param array table?
---@return sg.Size count of its elements that are not 0
local function count_nonzero(array)
  local count = 0
  if not (array and array.values and rule.integers(array.values)) then return "?" end
  for _, value in ipairs(array.values) do
    if value ~= 0 then count = count + 1 end
  end
  return count
end

---@param node sg.Node
---@param data table?
---@param count sg.Size
---@return table? shape of so many elements, or of so many slices along the node's axis
local function selection(node, data, count)
  local axis = node:param("axis")
  if not axis then return { count } end
  return data and rule.with(data, rule.axis(axis, #data), count)
end

---@param node sg.Node
---@param data table?
---@return sg.Size count of the elements or slices that it selects from
local function count_candidates(node, data)
  local axis = node:param("axis")
  return data and (axis and data[rule.axis(axis, #data)] or rule.count(data)) or "?"
end

---@type sg.OpenRule
local function compress(node, inputs)
  local data, condition, length = inputs[1], inputs[2], count_candidates(node, inputs[1])
  local fits = condition and sizes.is_at_least(length, rule.count(condition))
  return { selection(node, data, fits and count_nonzero(condition) or "?") }
end

---@type sg.OpenRule
local function unique(node, inputs)
  return { selection(node, inputs[1], "?"), { "?" }, { count_candidates(node, inputs[1]) }, { "?" } }
end

return {
  Slice = slice,
  Gather = gather,
  GatherND = gather_nd,
  GatherElements = rule.all_like(2),
  ["Scatter ScatterElements ScatterND TensorScatter ReverseSequence"] = rule.like_first,
  NonZero = function(_, inputs)
    return { { inputs[1] and inputs[1][1] and #inputs[1] or "?", count_nonzero(inputs[1]) } }
  end,
  Compress = compress,
  Unique = unique,
  NonMaxSuppression = function() return { { "?", 3 } } end,
  TopK = top_k,
  OneHot = one_hot,
}
