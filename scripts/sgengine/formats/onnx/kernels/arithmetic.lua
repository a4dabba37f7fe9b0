-- Kernels that work element by element. A function of elements gives nil where its result is not defined.
local arrays = require("sgengine.formats.onnx.kernels.arrays")
local core = require("sgengine.core")
local numbers = require("sgengine.formats.onnx.kernels.numbers")
local rule = require("sgengine.formats.onnx.rules.onnx_helpers")
local sizes = require("sgengine.inference.sizes")

local NAMES = core.format_traits("onnx").dtypes_by_code

---@param holds boolean
---@return integer
local function bit(holds) return holds and 1 or 0 end

---@param round fun(x: number): number
---@return fun(x: number): number
local function keeping_sign(round)
  return function(x)
    local whole = round(x) + 0.0
    return whole == 0 and x * 0.0 or whole
  end
end

---@param x number
---@return number
local function round_to_even(x)
  local down = math.floor(x)
  local rest = x - down
  return (rest > 0.5 or rest == 0.5 and down % 2 == 1) and down + 1 or down
end

---@param choose fun(a: number, b: number): number
---@return fun(a: number, b: number): number
local function unless_nan(choose)
  return function(a, b) return b ~= b and b or choose(a, b) end
end

---@type table<string, function>
local ON_NUMBERS = {
  Abs = math.abs,
  Neg = function(x) return -x end,
  Sign = function(x) return x == x and bit(x > 0) - bit(x < 0) or nil end,
  Relu = function(x) return x < 0 and 0 or x end,
  Floor = keeping_sign(math.floor),
  Ceil = keeping_sign(math.ceil),
  Round = keeping_sign(round_to_even),
  Sqrt = math.sqrt,
  Reciprocal = function(x) return 1 / x end,
  Exp = math.exp,
  Log = math.log,
  Sin = math.sin,
  Cos = math.cos,
  Sigmoid = function(x) return 1 / (1 + math.exp(-x)) end,
  Add = function(a, b) return a + b end,
  Sub = function(a, b) return a - b end,
  Mul = function(a, b) return a * b end,
  Max = unless_nan(math.max),
  Min = unless_nan(math.min),
}

function ON_NUMBERS.Div(a, b)
  if math.type(a) == "float" then return a / b end
  local is_undefined = b == 0 or b == -1 and (a == math.mininteger or a == -2 ^ 31)
  return not is_undefined and sizes.truncate(a, b) or nil
end

---For integers the runtime goes by way of a double, so only a small power is defined.
function ON_NUMBERS.Pow(a, b)
  if math.type(a) == "float" then return a ^ b end
  local power = a ^ b
  return math.abs(power) < 2 ^ 31 and power or nil
end

---@type table<string, function>
local TESTS = {
  Equal = function(a, b) return a == b end,
  Less = function(a, b) return a < b end,
  LessOrEqual = function(a, b) return a <= b end,
  Greater = function(a, b) return a > b end,
  GreaterOrEqual = function(a, b) return a >= b end,
  And = function(a, b) return a ~= 0 and b ~= 0 end,
  Or = function(a, b) return a ~= 0 or b ~= 0 end,
  Xor = function(a, b) return a ~= b end,
  Not = function(x) return x == 0 end,
  IsNaN = function(x) return x ~= x end,
}

---@param a sg.Size
---@param b sg.Size
---@return sg.Size truth of a < b
local function is_less(a, b)
  return sizes.is_at_least(a, b) and 0 or sizes.is_at_least(sizes.subtract(b, a), 1) and 1 or "?"
end

---Where an integer is not fixed.
---@type table<string, fun(a: sg.Size, b: sg.Size): sg.Size>
local ON_SIZES = {
  Abs = function(x) return sizes.is_at_least(x, 0) and x or "?" end,
  Neg = function(x) return sizes.subtract(0, x) end,
  Relu = function(x) return sizes.max(0, x) end,
  Add = sizes.add,
  Sub = sizes.subtract,
  Mul = sizes.multiply,
  Div = sizes.truncate,
  Max = sizes.max,
  Min = sizes.min,
  Less = is_less,
  Greater = function(a, b) return is_less(b, a) end,
  LessOrEqual = function(a, b) return sizes.subtract(1, is_less(b, a)) end,
  GreaterOrEqual = function(a, b) return sizes.subtract(1, is_less(a, b)) end,
  Equal = function(a, b) return a == b and a ~= "?" and 1 or (is_less(a, b) == 1 or is_less(b, a) == 1) and 0 or "?" end,
}

---@param node sg.Node
---@param inputs sg.onnx.Array[]
---@param shape integer[]
---@return any[][]? columns the elements of each input, broadcast to the shape
local function spread(node, inputs, shape)
  local columns = {}
  -- Broadcasting had other rules then.
  if rule.opset(node) < 7 and node:param("axis") then return nil end
  for position, input in ipairs(inputs) do
    columns[position] = rule.are_equal(input, shape) and input.values
      or arrays.pick(input, arrays.broadcast_positions(input, shape))
    if not columns[position] then return nil end
  end
  return columns
end

---@param on_numbers function
---@param on_sizes function?
---@param first any[]
---@param second any[]?
---@return any[]?
local function apply(on_numbers, on_sizes, first, second)
  local values = {}
  for index, a in ipairs(first) do
    local b = second and second[index]
    if type(a) == "string" or type(b) == "string" then
      values[index] = on_sizes and on_sizes(a, b) or "?"
    else
      values[index] = on_numbers(a, b)
    end
    if not values[index] then return nil end
  end
  return values
end

---An operator with more than two inputs takes them one by one.
---@param on_numbers function
---@param on_sizes function?
---@param dtype string? by default, that of the first input
---@return sg.onnx.Kernel
local function elementwise(on_numbers, on_sizes, dtype)
  return function(node, inputs, shape)
    local columns = spread(node, inputs, shape)
    if not columns or not columns[2] and core.node_is(node, "@broadcast") then
      return columns and columns[1], inputs[1].dtype
    end
    local values = columns[1] ---@type any[]?
    for position = 2, math.max(2, #columns) do
      if values and position > 2 then values = numbers.fit(values, inputs[1].dtype) end
      values = values and apply(on_numbers, on_sizes, values, columns[position])
    end
    return values, dtype or inputs[1].dtype
  end
end

---@type sg.onnx.Kernel
local function remainder(node, inputs, shape)
  local function of_numbers(a, b)
    if math.type(a) == "integer" and (b == 0 or b == -1) then return nil end
    -- The runtime's fmod of integers goes by way of a double.
    if node:param("fmod") == 1 then return math.abs(a * 1.0) + math.abs(b * 1.0) < 2 ^ 53 and math.fmod(a, b) or nil end
    return math.type(a) == "integer" and a % b or nil
  end
  local function of_sizes(a, b)
    if not sizes.is_at_least(b, 0) then return "?" end
    return sizes.subtract(a, sizes.multiply((node:param("fmod") == 1 and sizes.truncate or sizes.divide)(a, b), b))
  end
  return elementwise(of_numbers, of_sizes)(node, inputs, shape)
end

---@type sg.onnx.Kernel
local function where(node, inputs, shape)
  local columns, values = spread(node, inputs, shape), {}
  if not (columns and columns[3]) then return nil end
  for index, condition in ipairs(columns[1]) do
    local a, b = columns[2][index], columns[3][index]
    values[index] = condition == 0 and b or (math.type(condition) or a == b) and a or "?"
  end
  return values, inputs[2].dtype
end

---@type sg.onnx.Kernel
local function clip(node, inputs)
  local values, dtype = rule.part(inputs[1].values), inputs[1].dtype ---@type any[]?, string
  for position, op in ipairs({ "Max", "Min" }) do
    local limit = inputs[position + 1] and inputs[position + 1].values[1] or node:param(op == "Max" and "min" or "max")
    if limit ~= limit then return nil end
    -- Without a limit, the runtime clips an infinity to the largest number.
    for _, value in ipairs(values or {}) do
      if not limit and (value == math.huge or value == -math.huge) then return nil end
    end
    if values and limit then values = apply(ON_NUMBERS[op], ON_SIZES[op], values, rule.repeated(limit, #values)) end
  end
  return values, dtype
end

local kernels = {
  Cast = function(node, inputs) return inputs[1].values, NAMES[node:param("to")] end,
  CastLike = function(_, inputs) return inputs[1].values, inputs[2].dtype end,
  Sum = elementwise(ON_NUMBERS.Add, sizes.add),
  Mod = remainder,
  Where = where,
  Clip = clip,
}
for op, on_numbers in pairs(ON_NUMBERS) do
  kernels[op] = elementwise(on_numbers, ON_SIZES[op])
end
for op, test in pairs(TESTS) do
  kernels[op] = elementwise(function(a, b) return bit(test(a, b)) end, ON_SIZES[op], "bool")
end

return kernels
