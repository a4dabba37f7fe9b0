-- The least value that a polynomial can have, given that no symbol is negative.
local polynomial = require("sgengine.inference.polynomial")

local bounds = {}

-- Each step replaces one call by its arguments, and multiplies the work.
local MOST_STEPS = 3

---@param factor sg.Factor
---@return boolean
local function is_never_negative(factor)
  if factor.name or factor.call == "broadcast" then return true end
  if factor.is_never_negative == nil then
    local count = 0
    for _, argument in ipairs(factor.arguments) do
      if bounds.least(argument) >= 0 then count = count + 1 end
    end
    factor.is_never_negative = count == #factor.arguments or factor.call == "max" and count > 0
  end
  return factor.is_never_negative
end

---@param sum sg.Polynomial
---@return number
local function least_term_by_term(sum)
  for product, coefficient in pairs(sum) do
    for _, factor in ipairs(polynomial.factors(product)) do
      if coefficient < 0 or not is_never_negative(factor) then return -math.huge end
    end
  end
  return sum[""] or 0
end

---p // k lies between (p - k + 1) / k and p / k.
---@param rest sg.Polynomial
---@param times integer
---@param quotient sg.Factor
---@param steps integer
---@return number least of rest + times * quotient
local function least_with_quotient(rest, times, quotient, steps)
  local divisor = polynomial.constant(quotient.arguments[2])
  if not divisor then return -math.huge end
  local scaled = polynomial.add(polynomial.add({}, rest, divisor), quotient.arguments[1], times)
  local least = bounds.least(scaled, steps) - math.max(0, times) * (divisor - 1)
  return least == -math.huge and least or math.ceil(least / divisor)
end

---The call equals one of its arguments. Where it lies on the right side of all of them, any will do.
---@param rest sg.Polynomial
---@param times integer
---@param factor sg.Factor
---@param steps integer
---@return number least of rest + times * factor
local function least_with_choice(rest, times, factor, steps)
  local any_will_do = factor.call == (times > 0 and "max" or "min")
  local best = any_will_do and -math.huge or math.huge
  for _, argument in ipairs(factor.arguments) do
    best = (any_will_do and math.max or math.min)(best, bounds.least(polynomial.add(rest, argument, times), steps))
  end
  return best
end

---@param sum sg.Polynomial
---@param steps? integer
---@return number least -math.huge if none is found
function bounds.least(sum, steps)
  local least = least_term_by_term(sum)
  steps = steps or MOST_STEPS
  if steps == 0 then return least end
  for _, product in ipairs(polynomial.products(sum)) do
    local factor = polynomial.lone_factor({ [product] = 1 })
    if factor and factor.call then
      local rest = polynomial.add(sum, { [product] = sum[product] }, -1)
      local refine = factor.call == "quotient" and least_with_quotient or least_with_choice
      return math.max(least, refine(rest, sum[product], factor, steps - 1))
    end
  end
  return least
end

---@param a sg.Polynomial
---@param b sg.Polynomial
---@return boolean whether a >= b, whatever the symbols are
function bounds.is_at_least(a, b) return bounds.least(polynomial.add(a, b, -1)) >= 0 end

return bounds
