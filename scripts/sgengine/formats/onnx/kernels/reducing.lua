-- Kernels that join many elements into one.
local arrays = require("sgengine.formats.onnx.kernels.arrays")
local numbers = require("sgengine.formats.onnx.kernels.numbers")
local rule = require("sgengine.formats.onnx.rules.onnx_helpers")
local sizes = require("sgengine.inference.sizes")

local MOST_MULTIPLICATIONS = 4000000

---Whether a sum of integers wraps or saturates depends on the version of the runtime.
---@param values any[]
---@param dtype string
---@return any[]?, string?
local function without_overflow(values, dtype)
  local fitted = numbers.fit(values, dtype)
  if fitted and (numbers.is_float(dtype) or rule.are_equal(fitted, values)) then return fitted, dtype end
  return nil
end

---@param join fun(a: any, b: any): any
---@return fun(a: any, b: any): any joined nil if integers get too large for a double, or a float is no number
local function guarded(join)
  return function(a, b)
    if a ~= a or b ~= b then return nil end
    local is_large = math.type(a) == "integer"
      and math.type(b)
      and math.max(math.abs(a * 1.0), math.abs(b * 1.0), math.abs(join(a * 1.0, b * 1.0))) >= 2 ^ 53
    return not is_large and join(a, b) or nil
  end
end

---@param join fun(a: any, b: any): any
---@return sg.onnx.Kernel
local function reduction(join)
  return function(_, inputs, shape)
    local data, kept, values = inputs[1], {}, {}
    if not shape.plan or #data.values == 0 then return nil end
    for axis, size in ipairs(data) do
      kept[axis] = shape.plan[axis] and 1 or size
    end
    for index, position in ipairs(arrays.broadcast_positions(kept, data)) do
      local value = data.values[index]
      values[position] = values[position] == nil and value or join(values[position], value)
      if not values[position] then return nil end
    end
    return without_overflow(values, data.dtype)
  end
end

local add, multiply = guarded(sizes.add), guarded(sizes.multiply)

---@type sg.onnx.Kernel
local function mean(node, inputs, shape)
  local sums = numbers.is_float(inputs[1].dtype)
    and inputs[1].dtype ~= "float16"
    and reduction(add)(node, inputs, shape)
  if not sums then return nil end
  for index, sum in ipairs(sums) do
    sums[index] = math.type(sum) and sum / (#inputs[1].values / #sums) or "?"
  end
  return sums, inputs[1].dtype
end

---@type sg.onnx.Kernel
local function running_sum(node, inputs)
  local data, axis = inputs[1], arrays.index(inputs[2].values[1], #inputs[1])
  if not axis or node:param("exclusive") == 1 or node:param("reverse") == 1 then return nil end
  local values, stride = rule.part(data.values), arrays.strides(data)[axis + 1]
  for position = 1, #values do
    if math.floor((position - 1) / stride) % data[axis + 1] > 0 then
      values[position] = add(values[position - stride], values[position])
      if not values[position] then return nil end
    end
  end
  return without_overflow(values, data.dtype)
end

---@type sg.onnx.Kernel
local function matmul(_, inputs, shape)
  local a, b, values = inputs[1], inputs[2], {}
  local depth = a[#a]
  if #a < 2 or #b < 2 or rule.count(shape) * depth > MOST_MULTIPLICATIONS then return nil end
  if not (numbers.is_float(a.dtype) and rule.integers(a.values) and rule.integers(b.values)) then return nil end
  local rows = arrays.broadcast_positions(rule.with(a, #a, 1), shape)
  local batches = arrays.broadcast_positions(rule.join(rule.part(b, 1, #b - 2), { 1, 1 }), shape)
  local left, right, width = rule.part(a.values), rule.part(b.values), b[#b]
  for index, row in ipairs(rows) do
    local sum, first, column = 0.0, (row - 1) * depth, (batches[index] - 1) * depth * width + (index - 1) % width + 1
    for step = 0, depth - 1 do
      sum = sum + left[first + step + 1] * right[column + step * width]
    end
    values[index] = sum
  end
  return values, a.dtype
end

return {
  ReduceSum = reduction(add),
  ReduceProd = reduction(multiply),
  ReduceMax = reduction(guarded(sizes.max)),
  ReduceMin = reduction(guarded(sizes.min)),
  ReduceMean = mean,
  CumSum = running_sum,
  MatMul = matmul,
}
