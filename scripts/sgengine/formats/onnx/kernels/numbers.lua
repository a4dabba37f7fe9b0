-- Lua computes in 64 bits. This rounds and wraps its results as a narrower type does.
local core = require("sgengine.core")

local numbers = {}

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
function numbers.can_hold(dtype) return core.dtype_class(dtype) == "tensor" and dtype ~= "uint64" end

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
  -- A size that is not fixed is taken to fit into 32 bits, with their sign.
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

return numbers
