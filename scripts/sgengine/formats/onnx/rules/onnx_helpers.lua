-- What the shape rules of ONNX's operators share. A rule is called with the node and the shapes of its
-- inputs, and gives those of its outputs. A size is an integer, a symbol, or "?". The shape of a short list of
-- integers may also have their `values`, which are sizes too; that is how the operand of a Reshape is known.
local core = require("sgengine.core")
local tables = require("sgengine.util.tables")

---The helpers of MXNet's rules serve here too, where a size may be a name.
---@class sg.onnx.Rules: sg.Rules
---@field axis fun(axis: sg.Size, rank: integer): integer
---@field part fun(shape: sg.Size[], first?: integer, last?: integer): sg.Size[]
---@field join fun(...: sg.Size[]): sg.Size[]
---@field with fun(shape: sg.Size[], position: integer, size: sg.Size): sg.Size[]
---@field repeated fun(item: any, count: sg.Size?): any[]
local rule = setmetatable({}, { __index = require("sgengine.inference.rule_helpers") })

---@alias sg.onnx.Rule fun(node: sg.Node, inputs: table[]): table[]?

local MOST_VALUES = 64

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

---@param a sg.Size
---@param b sg.Size
---@return sg.Size
function rule.add(a, b)
  if a == 0 then return b end
  if b == 0 then return a end
  return math.type(a) and math.type(b) and a + b or "?"
end

---@param a sg.Size
---@param b sg.Size
---@return sg.Size
function rule.multiply(a, b)
  if a == 1 then return b end
  if b == 1 then return a end
  return math.type(a) and math.type(b) and a * b or "?"
end

---Rounds towards zero, exactly.
---@param a sg.Size
---@param b sg.Size
---@return sg.Size
function rule.divide(a, b)
  if b == 1 then return a end
  if not (math.type(a) and math.type(b)) or b == 0 or a > 2 ^ 53 or a < -2 ^ 53 then return "?" end
  return math.tointeger((math.modf(a / b))) or "?"
end

---@param shape sg.Size[]
---@return sg.Size
function rule.count(shape)
  local count = 1 ---@type sg.Size
  for _, size in ipairs(shape) do
    count = rule.multiply(count, size)
  end
  return count
end

---@param rank sg.Size?
---@return sg.Size[]? shape of unknown sizes
function rule.of_rank(rank) return math.type(rank or "") and rank <= 32 and rule.repeated("?", rank) or nil end

---@param shape sg.Size[]
---@param dtype string?
---@return boolean
function rule.may_have_values(shape, dtype)
  local count = shape[1] or 1
  return #shape <= 1 and math.type(count) ~= nil and count <= MOST_VALUES and (dtype == "int64" or dtype == "int32")
end

---@param shape sg.Size[]
---@param values sg.Size[]|sg.Tensor|false|nil
---@return table
function rule.with_values(shape, values)
  local copy = tables.append({}, shape) --[[@as table]]
  if not values or #shape > 1 or #values ~= (shape[1] or 1) or #values > MOST_VALUES then return copy end
  copy.values = type(values) == "table" and values or values:to_table()
  return copy
end

---@param values sg.Size[]?
---@return integer[]?
function rule.integers(values)
  for _, value in ipairs(values or {}) do
    if not math.type(value) then return nil end
  end
  return values --[[@as integer[]?]]
end

---An operand that older opsets have as an attribute.
---@param node sg.Node
---@param inputs table[]
---@param position integer
---@param key string
---@return sg.Size[]? values
---@return sg.Size? count 0 if it is absent
function rule.operand(node, inputs, position, key)
  local attr, shape = node:param(key), inputs[position]
  if type(attr) == "table" then return attr, #attr end
  if not node.inputs[position] then return nil, 0 end
  return shape and shape.values, shape and (shape[1] or 1)
end

---@param values sg.Size[]?
---@param count sg.Size?
---@return sg.Size[]? sizes with "?" for the values that are not known
function rule.or_unknown(values, count) return values or rule.of_rank(count) end

---@param node sg.Node
---@return integer
function rule.opset(node) return (core.versions((assert(core.node_place(node))))) end

---A rule for one output, from a function that needs the shapes of so many of the first inputs.
---@param count integer
---@param shape_of fun(node: sg.Node, ...: table): table?
---@return sg.onnx.Rule
function rule.forward(count, shape_of)
  return function(node, inputs)
    if rule.all_known(inputs, count) then return { shape_of(node, table.unpack(inputs, 1, count)) } end
  end
end

rule.like_first = rule.forward(1, function(_, data) return rule.part(data) end)

return rule
