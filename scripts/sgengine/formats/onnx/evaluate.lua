-- Computes one node from the tensors of its inputs, for value:evaluate().
local core = require("sgengine.core")
local kernels = require("sgengine.formats.onnx.kernels")
local numbers = require("sgengine.formats.onnx.kernels.numbers")
local shapes = require("sgengine.formats.onnx.rules.shapes")
local tables = require("sgengine.util.tables")

local evaluate = {}

local MOST_ELEMENTS = 262144

-- A result of more bytes may be only so many times as large as its inputs.
local FREE_BYTES, MOST_GROWTH = 65536, 2

-- Their work follows the size of the result, so the first input may be of any size.
local PICKS = tables.set({ "Gather", "GatherElements", "GatherND", "Slice", "Shape", "Size" })

---@param node sg.Node
---@return string? reason why it is never computed
function evaluate.obstacle(node)
  if node:is("@quantizing", "@quantized_matmul", "@quantized_gather") then return "is quantized" end
  return not kernels.has(node.op) and "has an operator that sgengine cannot compute" or nil
end

---@param shape integer[]
---@param dtype string
---@return number
local function bytes_of(shape, dtype)
  local bytes = tonumber(dtype:match("%d+") or 8) / 8
  for _, size in ipairs(shape) do
    bytes = bytes * size
  end
  return bytes
end

---@param node sg.Node
---@param tensors sg.Tensor[]
---@return sg.onnx.Array[]? inputs
---@return number|string bytes_or_reason
local function read_inputs(node, tensors)
  local inputs, bytes = {}, 0
  for position = 1, core.input_count(node) do
    local tensor = tensors[position]
    if tensor then
      if not numbers.can_hold(tensor.dtype) then return nil, "reads a " .. tensor.dtype end
      local is_small = #tensor <= MOST_ELEMENTS
      if not (is_small or position == 1 and PICKS[node.op]) then return nil, "reads too large a tensor" end
      local values = PICKS[node.op] and position == 1 and tensor or tensor:to_table()
      inputs[position] = tables.merge(tensor.shape, { values = values, dtype = tensor.dtype })
      bytes = bytes + bytes_of(tensor.shape, tensor.dtype)
    end
  end
  return inputs, bytes
end

---@param node sg.Node
---@param outputs table[]
---@param input_bytes number
---@return string? reason
local function size_fault(node, outputs, input_bytes)
  for index, value in ipairs(node.outputs) do
    if not kernels.is_within(outputs[index], math.maxinteger) then return "has no defined result" end
    if not kernels.is_within(outputs[index], MOST_ELEMENTS) then return "gives too large a tensor" end
    local bytes = value and bytes_of(outputs[index], value.dtype or "float32") or 0
    if bytes > math.max(FREE_BYTES, MOST_GROWTH * input_bytes) then return "would make the file much larger" end
  end
  return nil
end

---@param node sg.Node that has no obstacle
---@param tensors sg.Tensor[] by position
---@return sg.Tensor[]|string outputs_or_reason
function evaluate.node(node, tensors)
  local inputs, bytes = read_inputs(node, tensors)
  if not inputs then
    return bytes --[[@as string]]
  end
  local ok, outputs = pcall(assert(shapes.rule_of(node)), node, inputs)
  if not ok then return tostring(outputs):find("^expected ") and "fails: " .. tostring(outputs) or error(outputs, 0) end
  if not outputs then return "has no defined result" end
  local fault = size_fault(node, outputs, bytes --[[@as number]])
  if fault then return fault end
  kernels.fill_in(node, inputs, outputs, MOST_ELEMENTS)
  local results = {}
  for index, shape in ipairs(outputs) do
    if not shape.values then return "has no defined result" end
    results[index] = core.new_tensor(shape, shape.dtype, shape.values)
  end
  return results
end

return evaluate
