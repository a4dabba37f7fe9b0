-- What the shape rules share in formats whose sizes may be open. A rule is called with the node and the shapes of its
-- inputs, and gives those of its outputs. The shape of a small tensor may also have its `values`, which are
-- sizes too; that is how the operand of a Reshape is known.
--
-- If the list of inputs has `is_certain`, a rule gives only what holds in every run that succeeds. Otherwise it may
-- leave aside rare runs, such as those with empty tensors or with sizes that overflow.
-- A rule that reads the type of a value must set `has_read_types` in that list.
local core = require("sgengine.core")
local sizes = require("sgengine.inference.sizes")

---The helpers for fixed sizes serve here too, where a size may be a name.
---@class sg.OpenRules: sg.Rules
---@field axis fun(axis: sg.Size, rank: integer): integer
---@field part fun(shape: sg.Size[], first?: integer, last?: integer): sg.Size[]
---@field join fun(...: sg.Size[]): sg.Size[]
---@field with fun(shape: sg.Size[], position: integer, size: sg.Size): sg.Size[]
---@field repeated fun(item: any, count: sg.Size?): any[]
local rule = setmetatable({}, { __index = require("sgengine.inference.rule_helpers") })

---@alias sg.OpenInputs table<integer|string, any> the shapes by position, and `is_certain`
---@alias sg.OpenRule fun(node: sg.Node, inputs: sg.OpenInputs): table[]?

---@param a any[]
---@param b any[]
---@return boolean
function rule.are_equal(a, b)
  for position = 1, math.max(#a, #b) do
    if a[position] ~= b[position] then return false end
  end
  return true
end

---@param a sg.Size[]
---@param b sg.Size[]
---@return boolean
function rule.may_be_equal(a, b)
  for axis, size in ipairs(a) do
    if math.type(size) and math.type(b[axis] or "") and size ~= b[axis] then return false end
  end
  return #a == #b
end

---Of two spellings of one size, that which says more.
---@param a sg.Size
---@param b sg.Size
---@return sg.Size
function rule.better(a, b) return (math.type(a) or a ~= "?" and not math.type(b)) and a or b end

---@param shape sg.Size[]
---@return sg.Size
function rule.count(shape)
  local count = 1 ---@type sg.Size
  for _, size in ipairs(shape) do
    count = sizes.multiply(count, size)
  end
  return count
end

---@param shape sg.Size[]
---@return boolean whether it has elements, whatever the symbols are
function rule.is_never_empty(shape)
  for _, size in ipairs(shape) do
    if not sizes.is_at_least(size, 1) then return false end
  end
  return true
end

---@param rank sg.Size?
---@return sg.Size[]? shape of unknown sizes
function rule.of_rank(rank) return math.type(rank or "") and rank <= 32 and rule.repeated("?", rank) or nil end

---@param values sg.Size[]?
---@return integer[]?
function rule.integers(values)
  for _, value in ipairs(values or {}) do
    if not math.type(value) then return nil end
  end
  return values --[[@as integer[]?]]
end

---@param array table?
---@return sg.Size[]? values unless they are floats
function rule.whole_values(array)
  return array and array.values and not array.dtype:find("float") and array.values or nil
end

---@param inputs table[]
---@param position integer
---@param may_be_float boolean?
---@return any element of a scalar; "?" if it is not known
function rule.scalar(inputs, position, may_be_float)
  local values = may_be_float and inputs[position] and inputs[position].values or rule.whole_values(inputs[position])
  return values and values[1] or "?"
end

---@param shape sg.Size[]?
---@param rank integer
---@return sg.Size[] shape of unknown sizes, if none is given
function rule.ranked(shape, rank)
  rule.expect(not shape or #shape == rank, "an input of %d dimensions, got %s", rank, shape)
  return shape or rule.repeated("?", rank)
end

---@param values sg.Size[]?
---@param count sg.Size?
---@return sg.Size[]? sizes with "?" for the values that are not known
function rule.or_unknown(values, count) return values and rule.part(values) or rule.of_rank(count) end

---A rule for one output, from a function that needs the shapes of so many of the first inputs.
---@param count integer
---@param shape_of fun(node: sg.Node, ...: table): table?
---@return sg.OpenRule
function rule.forward(count, shape_of)
  return function(node, inputs)
    if rule.all_known(inputs, count) then return { shape_of(node, table.unpack(inputs, 1, count)) } end
  end
end

rule.like_first = rule.forward(1, function(_, data) return rule.part(data) end)

---@param position integer
---@return sg.OpenRule rule that gives each output the shape of that input
function rule.all_like(position)
  return function(node, inputs) return inputs[position] and rule.repeated(rule.part(inputs[position]), #node.outputs) end
end

---Users' rules get plain shapes, and may hand them on to a built-in one, so this looks the rest up itself.
---@param node sg.Node
---@param given table[]
---@param aspect sg.Aspect
---@return sg.OpenInputs
function rule.full_shapes(node, given, aspect)
  local values = node.inputs
  local full, plain = core.standing_facts(values, aspect), core.standing_facts(values, aspect, true)
  for position = 1, #values do
    local known, own = plain[position], given[position]
    if not (known and own and rule.are_equal(known, own)) then full[position] = own end
  end
  ---@cast full table
  full.is_certain = aspect == "certain_shape"
  return full
end

return rule
