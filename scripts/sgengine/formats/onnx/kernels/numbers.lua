-- Lua computes in 64 bits. This rounds and wraps its results as a narrower type does.
local core = require("sgengine.core")
local sizes = require("sgengine.inference.sizes")

local numbers = {}

local NOT_COMPUTED = { uint64 = true, int4 = true, uint4 = true }

---For each type of integer, its least value and the number of its values, unless that is 2^64.
local RANGES = {
  int8 = { -128, 256 },
  uint8 = { 0, 256 },
  int16 = { -32768, 65536 },
  uint16 = { 0, 65536 },
  int32 = { -2147483648, 4294967296 },
  uint32 = { 0, 4294967296 },
  int64 = { math.mininteger },
}

---@param dtype string
---@return boolean
function numbers.is_float(dtype) return dtype:find("float") ~= nil end

---A Lua integer cannot hold every uint64.
---@param dtype string?
---@return boolean
function numbers.can_hold(dtype) return core.dtype_class(dtype) == "tensor" and not NOT_COMPUTED[dtype] end

---@param values any[]
---@param dtype string
---@return any[] rounded with "?" for what is no number
local function round(values, dtype)
  local known, unknown = values, {}
  for index = 1, #values do
    if type(values[index]) == "string" then
      known = known == values and table.move(values, 1, #values, 1, {}) or known
      known[index], unknown[#unknown + 1] = 0, index
    end
  end
  -- The runtime comes to 16 bits by way of 32.
  ---@type any[]
  local rounded = core.new_tensor({ #known }, dtype == "float64" and dtype or "float32", known):to(dtype):to_table()
  for _, index in ipairs(unknown) do
    rounded[index] = "?"
  end
  return rounded
end

---@param value any
---@param dtype string of integers
---@return any value nil for a float that is out of range, which C++ leaves undefined
local function wrap(value, dtype)
  local least, span = table.unpack(RANGES[dtype])
  -- A size that is not fixed nearly always fits into 32 bits. numbers.forget_overflows makes sure.
  if not math.type(value) then return (dtype == "int64" or dtype == "int32") and value or "?" end
  local whole = math.tointeger((math.modf(value)))
  local wrapped = whole and span and (whole - least) % span + least or whole
  return (math.type(value) == "integer" or wrapped == whole) and wrapped or nil
end

---@param values any[]
---@param dtype string?
---@return any[]? values as that type holds them
---@return string? dtype
function numbers.fit(values, dtype)
  if not (dtype and numbers.can_hold(dtype)) then return nil end
  if numbers.is_float(dtype) then return round(values, dtype), dtype end
  local fitted = {}
  for index, value in ipairs(values) do
    if dtype == "bool" then
      fitted[index] = math.type(value) and (value ~= 0 and 1 or 0) or "?"
    else
      fitted[index] = wrap(value, dtype)
    end
    if not fitted[index] then return nil end
  end
  return fitted, dtype
end

---@param inputs sg.onnx.Array[]
---@param dtype string
---@return table<sg.Size, true> elements that are not fixed, and that the type can hold
local function operands_of(inputs, dtype)
  local operands = {}
  for _, input in pairs(inputs) do
    local fits = type(input) == "table" and (input.dtype == dtype or input.dtype == "int32")
    for _, value in ipairs(fits and input.values or {}) do
      if type(value) == "string" then operands[value] = true end
    end
  end
  return operands
end

---@param size string
---@param dtype string
---@param operands table<sg.Size, true> sizes that are known to fit
---@return boolean
local function always_fits(size, dtype, operands)
  if operands[size] then return true end
  local limit = dtype == "int32" and 2147483647 or 1 << 52
  local is_capped, is_floored = sizes.is_at_least(limit, size), sizes.is_at_least(size, -limit)
  for operand in pairs(operands) do
    if is_capped and is_floored then break end
    is_capped = is_capped or sizes.is_at_least(operand, size)
    is_floored = is_floored
      or sizes.is_at_least(size, operand)
      or sizes.is_at_least(operand, 0) and sizes.is_at_least(sizes.add(size, operand), 0)
  end
  return is_capped and is_floored
end

---A symbol may stand for any size, so what is computed from one may wrap around. This makes unknown each element
---that lies neither between numbers that its type holds, nor between elements of the inputs.
---@param array sg.onnx.Array
---@param inputs sg.onnx.Array[]
function numbers.forget_overflows(array, inputs)
  local operands
  for index, value in ipairs(array.values) do
    if type(value) == "string" and value ~= "?" then
      operands = operands or operands_of(inputs, array.dtype)
      if not always_fits(value, array.dtype, operands) then array.values[index] = "?" end
    end
  end
end

return numbers
