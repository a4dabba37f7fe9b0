-- Arithmetic on sizes. A size is an integer, a symbol, an expression of symbols, or "?" if it is not known.
-- A result is exact in every run, or else it is "?".
local bounds = require("sgengine.inference.bounds")
local polynomial = require("sgengine.inference.polynomial")
local tables = require("sgengine.util.tables")

local sizes = {}

---@alias sg.SizeOperation fun(a: sg.Size, b: sg.Size): sg.Size

---@param on_numbers fun(a: integer, b: integer): sg.Size
---@param on_polynomials fun(a: sg.Polynomial, b: sg.Polynomial): sg.Polynomial?
---@return sg.SizeOperation
local function operation(on_numbers, on_polynomials)
  return function(a, b)
    if math.type(a) and math.type(b) then
      return on_numbers(a --[[@as integer]], b --[[@as integer]])
    end
    local first, second = polynomial.of(a), polynomial.of(b)
    return polynomial.size(first and second and on_polynomials(first, second))
  end
end

sizes.multiply = operation(function(a, b) return a * b end, polynomial.multiply)

---@param a sg.Size
---@param b sg.Size
---@return boolean whether a >= b, whatever the symbols are
function sizes.is_at_least(a, b)
  if math.type(a) and math.type(b) then return a >= b end
  local first, second = polynomial.of(a), polynomial.of(b)
  return first and second and bounds.is_at_least(first, second) or false
end

---@param a sg.Size
---@param b sg.Size that is not fixed
---@return boolean whether a is a multiple of b, and so is 0 if b is
function sizes.is_multiple(a, b)
  local first, second = polynomial.of(a), polynomial.of(b)
  return first and second and polynomial.divide(first, second) ~= nil or false
end

---@param call string
---@param sum sg.Polynomial
---@return sg.Polynomial[]
local function arguments_of(call, sum)
  local shift = { [""] = call ~= "broadcast" and sum[""] or nil }
  local factor = polynomial.lone_factor(polynomial.add(sum, shift, -1))
  if not (factor and factor.call == call) then return { sum } end
  return tables.map(factor.arguments, function(argument) return polynomial.add(argument, shift) end)
end

---@param call string
---@param makes_needless fun(kept: sg.Polynomial, other: sg.Polynomial): boolean
---@return fun(a: sg.Polynomial, b: sg.Polynomial): sg.Polynomial
local function choice(call, makes_needless)
  return function(a, b)
    local kept = {}
    for _, argument in ipairs(tables.append(arguments_of(call, a), arguments_of(call, b))) do
      local is_needed = true
      for position = #kept, 1, -1 do
        if makes_needless(kept[position], argument) then is_needed = false end
        if is_needed and makes_needless(argument, kept[position]) then table.remove(kept, position) end
      end
      kept[#kept + 1] = is_needed and argument or nil
    end
    return kept[2] and polynomial.call(call, kept) or kept[1]
  end
end

local CHOICES = {
  max = choice("max", bounds.is_at_least),
  min = choice("min", function(a, b) return bounds.is_at_least(b, a) end),
}

sizes.max, sizes.min = operation(math.max, CHOICES.max), operation(math.min, CHOICES.min)

---A constant goes inside a lone min or max, so that equal sizes are spelled alike.
---@param sum sg.Polynomial
---@return sg.Polynomial
local function with_constant_inside(sum)
  for call in pairs(CHOICES) do
    local arguments = sum[""] and arguments_of(call, sum)
    if arguments and arguments[2] then return polynomial.call(call, arguments) end
  end
  return sum
end

sizes.add = operation(
  function(a, b) return a + b end,
  function(a, b) return with_constant_inside(polynomial.add(a, b)) end
)

---@type sg.SizeOperation
function sizes.subtract(a, b) return sizes.add(a, sizes.multiply(b, -1)) end

---@param a integer
---@param b integer
---@return sg.Size
local function floor_quotient(a, b) return b == 0 and "?" or a // b end

---@param a integer
---@param b integer
---@return integer
local function common_divisor(a, b) return b == 0 and math.abs(a) or common_divisor(b, a % b) end

---Takes out of the quotient all that can be taken, so that equal quotients are spelled alike.
---@param dividend sg.Polynomial
---@param divisor integer above 0
---@return sg.Polynomial
local function divide_by_number(dividend, divisor)
  for call, choose in pairs(CHOICES) do
    local arguments = arguments_of(call, dividend)
    if #arguments == 2 then
      return choose(divide_by_number(arguments[1], divisor), divide_by_number(arguments[2], divisor))
    end
  end
  local whole, rest, shared = {}, {}, divisor
  for product, coefficient in pairs(dividend) do
    local times, remainder = floor_quotient(coefficient, divisor), coefficient % divisor
    whole[product], rest[product] = times ~= 0 and times or nil, remainder ~= 0 and remainder or nil
    if product ~= "" then shared = common_divisor(shared, remainder) end
  end
  if polynomial.constant(rest) then return whole end
  if shared > 1 then
    return polynomial.add(whole, divide_by_number(divide_by_number(rest, shared), math.floor(divisor / shared)))
  end
  -- (p // a + k) // b is (p + k * a) // (a * b), which keeps a row of strided layers short.
  local inner = polynomial.lone_factor(polynomial.add(rest, { [""] = rest[""] }, -1))
  local inner_divisor = inner and inner.call == "quotient" and polynomial.constant(inner.arguments[2])
  if inner and inner_divisor and inner_divisor * 1.0 * divisor < 2 ^ 53 then
    local joined = polynomial.add(inner.arguments[1], { [""] = rest[""] }, inner_divisor)
    return polynomial.add(whole, divide_by_number(joined, inner_divisor * divisor))
  end
  return polynomial.add(whole, polynomial.call("quotient", { rest, { [""] = divisor } }))
end

---Rounds down.
sizes.divide = operation(floor_quotient, function(a, b)
  local number = polynomial.constant(b)
  if number then return number > 0 and divide_by_number(a, number) or nil end
  return polynomial.divide(a, b) or polynomial.call("quotient", { a, b })
end)

---@param a sg.Size
---@param b sg.Size above 0
---@return sg.Size
function sizes.divide_up(a, b) return sizes.divide(sizes.add(a, sizes.subtract(b, 1)), b) end

---Rounds towards zero, as ONNX's Div does.
---@type sg.SizeOperation
function sizes.truncate(a, b)
  local quotient = sizes.divide(a, b)
  if sizes.multiply(quotient, b) == a or sizes.is_at_least(a, 0) and sizes.is_at_least(b, 0) then return quotient end
  if math.type(a) and math.type(quotient) then return quotient < 0 and quotient + 1 or quotient end
  if not sizes.is_at_least(b, 0) then return "?" end
  return sizes.subtract(sizes.divide(sizes.max(0, a), b), sizes.divide(sizes.max(0, sizes.multiply(a, -1)), b))
end

---In a run that succeeds, `size` is what the two broadcast to unless it is 1 and the other is not.
---@param size sg.Polynomial
---@param other sg.Polynomial
---@return boolean
local function absorbs(size, other)
  if bounds.least(size) > 1 then return true end
  local is_capped = false
  for _, limit in ipairs(arguments_of("min", other)) do
    local is_size = polynomial.constant(polynomial.add(size, limit, -1)) == 0
    if not is_size and bounds.least(limit) < 1 then return false end
    is_capped = is_capped or is_size
  end
  return is_capped
end

local broadcast_texts = operation(math.max, choice("broadcast", absorbs))

---@param a sg.Size
---@param b sg.Size
---@return sg.Size? size nil if the two do not broadcast
function sizes.broadcast(a, b)
  if a == b or b == 1 then return a end
  if a == 1 then return b end
  if math.type(a) then return not math.type(b) and a or nil end
  return math.type(b) and b or a and b and broadcast_texts(a, b) or "?"
end

return sizes
