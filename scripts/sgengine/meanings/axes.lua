-- Completes the fields that name axes. Rewrites rely on them, so only what holds in every run counts.
local inference = require("sgengine.inference")
local tables = require("sgengine.util.tables")

local axes = {}

local MOST_AXES = 32

---@param value sg.Value|false|nil
---@return integer?
function axes.rank_of(value)
  local shape = value and inference.if_known(value, "certain_shape")
  return shape and #shape or nil
end

---@param given sg.Value|integer[]|nil
---@return integer[]? numbers nil unless all are known
function axes.numbers_in(given)
  if getmetatable(given) ~= "sg.Value" then return given --[[@as integer[]?]] end
  ---@cast given sg.Value
  local elements = inference.unless_mismatched(function() return given.elements end)
  for _, element in ipairs(elements or {}) do
    if type(element) ~= "number" then return nil end
  end
  return elements
end

---The rank is inferred only if it is needed.
---@param axis integer?
---@param value sg.Value|false|nil that has the axis
---@return integer? axis counted from the end, if the rank is known; nil if the value has no such axis
function axes.from_end(axis, value)
  if not axis or axis < 0 then return axis end
  local rank = axes.rank_of(value)
  if not rank then return axis end
  return axis < rank and axis - rank or nil
end

---@param list integer[]?
---@param value sg.Value|false|nil
---@return integer[]?
function axes.all_from_end(list, value)
  local counted = {}
  for position, axis in ipairs(list or {}) do
    counted[position] = axes.from_end(axis, value)
    if not counted[position] then return nil end
  end
  return list and counted
end

---@param list integer[]?
---@param value sg.Value|false|nil
---@return integer[]? axes for a field in which their order means nothing
function axes.sorted(list, value)
  local counted, distinct = axes.all_from_end(list, value), {}
  if not counted then return nil end
  tables.append_new(distinct, counted, {})
  table.sort(distinct)
  return distinct
end

---The first input of a concat may be empty and have another rank, and that of a split may be its axis.
---@param meaning sg.Meaning
---@param node sg.Node
---@return sg.Value|false|nil value whose axes its fields count
function axes.counted_value(meaning, node)
  local keeps_rank = meaning.name == "concat" or meaning.name == "split" and not meaning.drops_axis
  if meaning.name == "reshape" or keeps_rank and axes.rank_of(node.outputs[1]) then return node.outputs[1] end
  return node.inputs[1]
end

---@param first integer
---@param last integer
---@param is_left_out table<integer, true>?
---@return integer[]
local function range(first, last, is_left_out)
  local list = {}
  for axis = first, last do
    list[#list + 1] = not (is_left_out or {})[axis] and axis or nil
  end
  return list
end

---@type sg.Completer
function axes.one(fields, node) fields.axis = axes.from_end(fields.axis, node.inputs[1]) end

---@type sg.Completer
function axes.softmax(fields, node, hints)
  fields.axis = axes.from_end(fields.axis or -1, node.inputs[1])
  if hints.joins_later_axes and fields.axis ~= -1 then fields.axis = nil end
end

---@type sg.Completer
function axes.layer_norm(fields, node, hints)
  local first = axes.from_end(hints.first_axis or -1, node.inputs[1]) or 0
  fields.axes = axes.sorted(fields.axes, node.inputs[1]) or first < 0 and range(first, -1) or nil
end

---@type sg.Completer
function axes.reduction(fields, node, hints)
  local listed = axes.sorted(axes.numbers_in(fields.axes or {}), node.inputs[1])
  fields.axes = listed
  if listed and (hints.are_excluded or not (listed[1] or hints.none_means_none)) then
    local rank = axes.rank_of(node.inputs[1])
    fields.axes = rank and range(-rank, -1, tables.set(listed))
  end
end

---@type sg.Completer
function axes.reshape(fields, node) fields.new_axes = axes.sorted(axes.numbers_in(fields.new_axes), node.outputs[1]) end

---Without an order, it reverses the axes, unless the node states one that is not known.
---@type sg.Completer
function axes.transpose(fields, node, hints)
  if hints.is_stated and not fields.order then return end
  local rank = fields.order and #fields.order or axes.rank_of(node.inputs[1])
  if not rank then return end
  local order = {}
  for _, axis in ipairs(fields.order or hints.swaps or {}) do
    if axis >= rank or axis < -rank then
      fields.order = nil
      return
    end
  end
  for position = 1, rank do
    order[position] = fields.order and fields.order[position] % rank or hints.swaps and position - 1 or rank - position
  end
  if hints.swaps then
    local one, other = hints.swaps[1] % rank + 1, hints.swaps[2] % rank + 1
    order[one], order[other] = order[other], order[one]
  end
  fields.order = order
end

---@type sg.Completer
function axes.slice(fields, node)
  local starts, count = fields.starts, nil
  if getmetatable(starts) == "sg.Value" then
    count = (inference.if_known(starts --[[@as sg.Value]], "certain_shape") or {})[1]
  elseif starts then
    count = #starts
  end
  local counted = math.type(count or "") and count <= MOST_AXES and range(0, count - 1) or nil
  fields.starts, fields.ends = axes.numbers_in(starts), axes.numbers_in(fields.ends)
  fields.axes = axes.all_from_end(axes.numbers_in(fields.axes or counted), node.inputs[1])
  fields.steps = axes.numbers_in(fields.steps or counted and tables.map(counted, function() return 1 end))
end

---@type sg.Completer
function axes.pad(fields, node, hints)
  local given = axes.numbers_in(fields.pads)
  fields.pads = not hints.axes and given or nil
  local listed, rank = axes.numbers_in(hints.axes), hints.axes and axes.rank_of(node.inputs[1])
  if not (given and listed and rank and rank > 0) then return end
  fields.pads = tables.map(range(1, 2 * rank), function() return 0 end)
  for position, axis in ipairs(listed) do
    fields.pads[axis % rank + 1], fields.pads[axis % rank + 1 + rank] = given[position], given[position + #listed]
  end
end

return axes
