-- What the rules share. A rule is called as users' rules are, with the node, the whole shapes or types of
-- its inputs, and those of its outputs. It gives those of the outputs, and then of the inputs. A fourth
-- argument, the solver, has the shapes that are not whole and the way into bodies.
local shapes = require("sgengine.inference.shapes")

local rule = { show = shapes.show }

---@alias sg.Rule fun(node: sg.Node, inputs: any[], outputs: any[], solver: sg.Solver): any[]?, any[]?

---Raises unless `holds`. Tables among the values are shown as shapes.
---@param holds any
---@param message string
---@param ... any
function rule.expect(holds, message, ...)
  if holds then return end
  local values = table.pack(...)
  for i = 1, values.n do
    if type(values[i]) == "table" then values[i] = shapes.show(values[i]) end
  end
  error("expected " .. message:format(table.unpack(values, 1, values.n)), 0)
end

---@param shape sg.Shape
---@param ... integer the ranks that it may have
function rule.expect_rank(shape, ...)
  for _, rank in ipairs({ ... }) do
    if #shape == rank then return end
  end
  rule.expect(false, "an input of %s dimensions, got %s", table.concat({ ... }, " or "), shape)
end

---@param node sg.Node
---@param key string
---@return any
function rule.required(node, key)
  local value = node:param(key)
  rule.expect(value ~= nil, "the attribute '%s'", key)
  return value
end

---@param axis integer as MXNet counts: from 0, or from the end if it is negative
---@param rank integer
---@return integer position from 1
function rule.axis(axis, rank)
  rule.expect(axis >= -rank and axis < rank, "an axis from %d to %d, got %d", -rank, rank - 1, axis)
  return axis % rank + 1
end

---@param shape sg.Shape
---@param first? integer
---@param last? integer
---@return sg.Shape
function rule.part(shape, first, last) return table.move(shape, first or 1, last or #shape, 1, {}) end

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

---Outside its numpy operators, MXNet has no scalars.
---@param shape sg.Shape
---@return sg.Shape
function rule.no_scalar(shape) return shape[1] and shape or { 1 } end

---@param shape sg.Shape
---@return integer
function rule.count(shape)
  local count = 1
  for _, size in ipairs(shape) do
    rule.expect(size <= 0 or count <= math.maxinteger / size, "fewer elements than in %s", shape)
    count = count * size
  end
  return count
end

---@param size integer
---@param divisor integer
---@return integer
function rule.divide(size, divisor)
  rule.expect(divisor > 0 and size % divisor == 0, "%d to be a multiple of %d", size, divisor)
  return math.floor(size / divisor)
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
    local is_plain = left == right or left == 1 or right == 1
    rule.expect(is_plain or not (math.type(left) and math.type(right)), "shapes that broadcast, got %s and %s", a, b)
    -- In ONNX a size may be a symbol, and that may stand for 1.
    shape[axis] = is_plain and (left == 1 and right or left)
      or math.type(left) and left
      or math.type(right) and right
      or "?"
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

---A rule for one output, from a function that needs the node and the shapes of all its inputs.
---@param shape_of fun(node: sg.Node, ...: sg.Shape): sg.Shape?
---@return sg.Rule
function rule.forward(shape_of)
  return function(node, inputs)
    if rule.all_known(inputs, #node.inputs) then return { shape_of(node, table.unpack(inputs)) } end
  end
end

---@param known table[] shapes, with gaps
---@param count integer
---@param best table?
---@return table? shape with the fewest unknown sizes; the first of those
local function best_known(known, count, best)
  local function gaps(shape) return select(2, shapes.show(shape):gsub("%?", "")) end
  for position = 1, count do
    if known[position] and (not best or gaps(known[position]) < gaps(best)) then best = known[position] end
  end
  return best
end

---All inputs and outputs have one shape, so any of them tells the others.
---@type sg.Rule
function rule.same_shape(node, inputs, _, solver)
  local values, results = node.inputs, node.outputs
  local shape = inputs[1] or best_known(solver:partial(results), #results, best_known(solver:partial(values), #values))
  return rule.repeated(shape, #results), rule.repeated(shape, #values)
end

---The first output is as the first input, whatever the others are. It serves shapes and types.
---@type sg.Rule
function rule.like_first(node, inputs, outputs, solver)
  local fact = inputs[1] or outputs[1] or solver:partial(node.inputs)[1]
  return { fact }, { fact }
end

---@type sg.Rule
function rule.same_type(node, inputs, outputs)
  local input_count, output_count, dtype = #node.inputs, #node.outputs, nil
  for position = 1, input_count + output_count do
    dtype = dtype or inputs[position] or outputs[position]
  end
  return rule.repeated(dtype, output_count), rule.repeated(dtype, input_count)
end

---@param dtype string
---@return sg.Rule
function rule.fixed_type(dtype)
  return function() return { dtype } end
end

---The output has the type that an attribute names, or else that which another rule gives.
---@param key string
---@param otherwise sg.Rule
---@return sg.Rule
function rule.type_from(key, otherwise)
  return function(node, ...)
    local dtype = node:param(key)
    if dtype then return { dtype } end
    return otherwise(node, ...)
  end
end

---@param dtype string
---@return boolean
function rule.is_float(dtype) return dtype:find("float") ~= nil end

return rule
