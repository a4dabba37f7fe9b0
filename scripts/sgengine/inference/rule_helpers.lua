-- What the built-in rules of all formats share.
local polynomial = require("sgengine.inference.polynomial")
local sizes = require("sgengine.inference.sizes")

---@class sg.Rules
local rule = {}

---@param shape table in which `false` is a size that is not known
---@return string
function rule.show(shape)
  local texts = {}
  for axis, size in ipairs(shape) do
    texts[axis] = polynomial.without_mark(size) or "?"
  end
  return "(" .. table.concat(texts, ", ") .. ")"
end

---Raises unless `holds`. Tables among the values are shown as shapes.
---@param holds any
---@param message string
---@param ... any
function rule.expect(holds, message, ...)
  if holds then return end
  local values = table.pack(...)
  for i = 1, values.n do
    if type(values[i]) == "table" then values[i] = rule.show(values[i]) end
  end
  error("expected " .. message:format(table.unpack(values, 1, values.n)), 0)
end

---@param node sg.Node
---@param key string
---@return any
function rule.required(node, key)
  local value = node:param(key)
  rule.expect(value ~= nil, "the attribute '%s'", key)
  return value
end

---@param axis integer as files count: from 0, or from the end if it is negative
---@param rank integer
---@return integer position from 1
function rule.axis(axis, rank)
  rule.expect(axis >= -rank and axis < rank, "an axis from %d to %d, got %d", -rank, rank - 1, axis)
  return axis % rank + 1
end

---It leaves out the positions that the shape does not have.
---@param shape sg.Shape
---@param first? integer
---@param last? integer
---@return sg.Shape
function rule.part(shape, first, last)
  return table.move(shape, math.max(first or 1, 1), math.min(last or #shape, #shape), 1, {})
end

---@param ... (integer|false)[]
---@return sg.Shape
function rule.join(...)
  local joined = {}
  for _, shape in ipairs({ ... }) do
    table.move(shape, 1, #shape, #joined + 1, joined)
  end
  return joined
end

---@param shape sg.Shape
---@param position integer
---@param size integer|false
---@return sg.Shape
function rule.with(shape, position, size)
  local changed = rule.part(shape) --[[@as table]]
  changed[position] = size
  return changed
end

---@param shape sg.Shape
---@param position integer
---@return sg.Shape
function rule.without(shape, position)
  return rule.join(rule.part(shape, 1, position - 1), rule.part(shape, position + 1))
end

---@generic T
---@param item T
---@param count integer
---@return T[]
function rule.repeated(item, count)
  local list = {}
  for position = 1, count do
    list[position] = item
  end
  return list
end

---@param a sg.Shape
---@param b sg.Shape
---@return sg.Shape
function rule.broadcast(a, b)
  local rank, shape = math.max(#a, #b), {}
  for axis = 1, rank do
    local left, right = a[axis - rank + #a] or 1, b[axis - rank + #b] or 1
    shape[axis] = sizes.broadcast(left, right)
    rule.expect(shape[axis], "shapes that broadcast, got %s and %s", a, b)
  end
  return shape
end

---@param known any[]
---@param count integer
---@return boolean
function rule.all_known(known, count)
  for position = 1, count do
    if known[position] == nil then return false end
  end
  return true
end

return rule
