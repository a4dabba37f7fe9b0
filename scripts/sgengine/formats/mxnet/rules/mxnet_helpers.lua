-- What MXNet's rules share. A rule is called as users' rules are, with the node, the whole shapes or types of
-- its inputs, and those of its outputs. It gives those of the outputs, and then of the inputs. A fourth
-- argument, the solver, has the shapes that are not whole and the way into bodies.

---@class sg.mxnet.Rules: sg.Rules
local rule = setmetatable({}, { __index = require("sgengine.inference.rule_helpers") })

---@alias sg.Rule fun(node: sg.Node, inputs: any[], outputs: any[], solver: sg.Solver): any[]?, any[]?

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
---@param allows_none? boolean if so, an item may be `None`, which becomes false
---@return integer[] items none if the whole attribute is `None`
function rule.tuple(node, key, allows_none)
  local items = node:param(key) or {}
  for _, item in ipairs(items) do
    if not (math.type(item) or allows_none and not item) then
      rule.expect(false, "integers in %s, got %s", key, node.attrs[key])
    end
  end
  return items
end

---@param node sg.Node
---@param key string
---@param allows_none? boolean
---@return integer[]
function rule.required_tuple(node, key, allows_none)
  rule.required(node, key)
  return rule.tuple(node, key, allows_none)
end

---@param node sg.Node
---@param key string
---@return integer[] size a height and a width
function rule.pair(node, key)
  local size = rule.tuple(node, key)
  rule.expect(#size >= 2, "a height and a width in %s, got %s", key, size)
  return size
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

---A rule for one output, from a function that needs the node and the shapes of all its inputs.
---@param shape_of fun(node: sg.Node, ...: sg.Shape): sg.Shape?
---@return sg.Rule
function rule.forward(shape_of)
  return function(node, inputs)
    if inputs[1] and rule.all_known(inputs, #node.inputs) then return { shape_of(node, table.unpack(inputs)) } end
  end
end

---@param known table[] shapes, with gaps
---@param count integer
---@param best table?
---@return table? shape with the fewest unknown sizes; the first of those
local function best_known(known, count, best)
  local function gaps(shape) return select(2, rule.show(shape):gsub("%?", "")) end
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
