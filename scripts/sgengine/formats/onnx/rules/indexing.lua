-- Operators that pick elements.
local rule = require("sgengine.formats.onnx.rules.onnx_helpers")

local forward = rule.forward

-- Exporters write "to the end" as one of the largest integers, of 32 or 64 bits.
local FAR = 2 ^ 31 - 1

---@param size sg.Size
---@param first sg.Size
---@param stop sg.Size
---@param step sg.Size
---@return sg.Size length
---@return integer? start from 0
local function sliced(size, first, stop, step)
  if first == 0 and step == 1 and (stop == size and size ~= "?" or math.type(stop) and stop >= FAR) then
    return size, 0
  end
  if not rule.integers({ size, first, stop, step }) or step == 0 then return "?" end
  -- Going backwards, ONNX Runtime takes that for "to the start", and the standard does not.
  if step < 0 and (stop == FAR or stop == math.maxinteger) then return "?" end
  local function clamp(index, least, most) return math.max(least, math.min(most, index < 0 and index + size or index)) end
  local last = step > 0 and size or size - 1
  first, stop = clamp(first, 0, last), clamp(stop, step > 0 and 0 or -1, last)
  return size == 0 and 0 or math.max(0, math.ceil((stop - first) / step)), first --[[@as integer]]
end

---@type sg.onnx.Rule
local function slice(node, inputs)
  local data = inputs[1]
  local starts, count = rule.operand(node, inputs, 2, "starts")
  local ends, axes, axis_count = rule.operand(node, inputs, 3, "ends"), rule.operand(node, inputs, 4, "axes")
  local steps, step_count = rule.operand(node, inputs, 5, "steps")
  count = axes and #axes or count
  if not math.type(count or "") or axis_count ~= 0 and not rule.integers(axes) then return { rule.of_rank(#data) } end
  local shape, values = rule.part(data), {}
  for index = 1, math.min(count --[[@as integer]], #data) do
    local axis, step = rule.axis(axes and axes[index] or index - 1, #data), steps and steps[index] or "?"
    if step_count == 0 then step = 1 end
    local length, start = sliced(data[axis], starts and starts[index] or "?", ends and ends[index] or "?", step)
    shape[axis] = length
    if data.values and start then
      for position = 1, length do
        values[position] = data.values[start + (position - 1) * step + 1]
      end
    end
  end
  return { rule.with_values(shape, data.values and values) }
end

local gather = forward(2, function(node, data, indices)
  local axis, values = rule.axis(node:param("axis"), #data), {}
  if data.values and rule.integers(indices.values) then
    for position, index in ipairs(indices.values) do
      values[position] = data.values[index < 0 and index + #data.values + 1 or index + 1] or "?"
    end
  end
  return rule.with_values(
    rule.join(rule.part(data, 1, axis - 1), indices, rule.part(data, axis + 1)),
    data.values and values
  )
end)

local gather_nd = forward(2, function(node, data, indices)
  local depth = indices[#indices]
  if not math.type(depth or "") then return nil end
  return rule.join(rule.part(indices, 1, #indices - 1), rule.part(data, (node:param("batch_dims") or 0) + depth + 1))
end)

---@type sg.onnx.Rule
local function top_k(node, inputs)
  local data, count = inputs[1], rule.operand(node, inputs, 2, "k")
  local shape = rule.with(data, rule.axis(node:param("axis"), #data), node:param("k") or count and count[1] or "?")
  return { shape, shape }
end

---@type sg.onnx.Rule
local function one_hot(node, inputs)
  local shape, depth = rule.part(inputs[1]), rule.operand(node, inputs, 2, "depth")
  table.insert(shape, rule.axis(node:param("axis"), #shape + 1), depth and depth[1] or "?")
  return { shape }
end

return {
  Slice = slice,
  Gather = gather,
  GatherND = gather_nd,
  GatherElements = function(_, inputs) return { inputs[2] and rule.part(inputs[2]) } end,
  ["Scatter ScatterElements ScatterND ReverseSequence"] = rule.like_first,
  NonZero = function(_, inputs) return { { inputs[1] and inputs[1][1] and #inputs[1] or "?", "?" } } end,
  NonMaxSuppression = function() return { { "?", 3 } } end,
  TopK = top_k,
  OneHot = one_hot,
}
