-- The matcher takes a number that is near the formula's, whatever its rank. A shipped pattern promises more.
local conditions = require("sgengine.patterns.conditions")
local parts = require("sgengine.patterns.shipped.parts")
local tables = require("sgengine.util.tables")

local numbers = {}

local MAY_HOLD_NUMBER = tables.set({ "add", "subtract", "multiply", "divide", "power", "maximum", "minimum" })

-- Every type holds these, so they must be exact...
local EXACT = { 0.5, -0.5, 1, 2, 3 }
-- ...and these may be rounded. Exporters write some with only six digits, as in 1.41421.
local ROUNDED = { math.sqrt(2), math.sqrt(0.5), math.sqrt(2 / math.pi), 0.044715 }
local ROUNDINGS = { float64 = 1e-14, float32 = 5e-6, float16 = 2 ^ -11, bfloat16 = 2 ^ -8 }

-- The matcher's tolerance is below this for every type.
local NEAR = 1e-2

-- Variables, which may be any number.
local FREE = { "epsilon", "weight", "bias", "scale", "key_scale", "cap", "fill", "mask", "sinks", "cos", "sin" }

---@param number number
---@param ideals number[]
---@param rounding number
---@return boolean
local function is_only_near(number, ideals, rounding)
  for _, ideal in ipairs(ideals) do
    local distance = math.abs(number / ideal - 1)
    if distance > rounding and distance < NEAR then return true end
  end
  return false
end

---@param m sg.Match
---@param number number
---@param value sg.Value? that holds it, unless a node does
---@return string? fault
local function value_fault(m, number, value)
  local rounding = ROUNDINGS[value and value.dtype or "float32"] or 0
  if not (is_only_near(number, EXACT, 0) or is_only_near(number, ROUNDED, rounding)) then return nil end
  for _, name in ipairs(FREE) do
    local free = m[name] --[[@as any]]
    if free and (free == value or type(free) == "table" and free.number == number) then return nil end
  end
  return ("%.9g is only near the formula's number"):format(number)
end

---@param value sg.Value
---@return sg.Shape? shape nil unless it has one element, and does not depend on the data
local function shape_of_number(value)
  if value.node.kind == "data" then return nil end
  local tensor = value.tensor or not value.certain_shape and value:evaluate()
  if tensor then return #tensor == 1 and tensor.shape or nil end
  return parts.is_absent_or_scalar(value) and value.certain_shape or nil
end

---@param m sg.Match
---@param value sg.Value
---@param least_rank integer
---@return string? fault
local function input_fault(m, value, least_rank)
  local shape = shape_of_number(value)
  if not shape then return nil end
  for _, data in ipairs(#shape > least_rank and parts.partners(m, value) or {}) do
    if (parts.rank(data) or 0) < #shape then return ("'%s' may add axes"):format(value.name) end
  end
  local number = conditions.scalar(value)
  return number and value_fault(m, number, value)
end

---@param m sg.Match
---@param node sg.Node
---@param least_rank integer
---@return string? fault
local function node_fault(m, node, least_rank)
  local inputs = node.inputs
  local held = #inputs == 1 and MAY_HOLD_NUMBER[node.meaning_name] and assert(node.meaning).number
  local fault = held and value_fault(m, held)
  for _, input in ipairs(inputs) do
    fault = fault or input and input_fault(m, input, least_rank)
  end
  return fault or nil
end

---@param least_rank integer that the data has in every run
---@return sg.Guard guard that wants each number to be right, and to add no axis to the data
function numbers.are_right(least_rank)
  return function(m)
    for _, node in ipairs(m.nodes) do
      local fault = node_fault(m, node, least_rank)
      if fault then return false, fault end
    end
    return true
  end
end

return numbers
