-- A kernel computes the elements of a node's output, as ONNX Runtime does. The kernels serve both inference,
-- where an element may be a size such as "batch", and value:evaluate().
local numbers = require("sgengine.formats.onnx.kernels.numbers")
local rule = require("sgengine.formats.onnx.rules.onnx_helpers")
local tables = require("sgengine.util.tables")

---A fixed shape with its elements in row-major order.
---@class sg.onnx.Array
---@field [integer] integer
---@field values any[] a list, or a tensor
---@field dtype string
---@field plan any what the operator's shape rule has noted on an output

---It gets the output's shape, and gives elements that are yet to be rounded to their type. It gives nothing
---where the runtime would fail, or its result is not defined.
---@alias sg.onnx.Kernel fun(node: sg.Node, inputs: sg.onnx.Array[], shape: sg.onnx.Array): any[]?, string?

local kernels = {}

---@type table<string, sg.onnx.Kernel>
local BY_OP = {}
for _, family in ipairs({ "arithmetic", "layout", "making", "reducing" }) do
  for ops, kernel in pairs(require("sgengine.formats.onnx.kernels." .. family)) do
    for op in ops:gmatch("%S+") do
      BY_OP[op] = kernel
    end
  end
end

local READS_NO_ELEMENTS = { Shape = true, Size = true }
local ONLY_CHOOSES = tables.set({ "Clip", "Max", "Min", "ReduceMax", "ReduceMin", "Relu" })

-- With floats, a runtime's last bits may differ. For the second kind they do not if all numbers are whole.
local IS_ROUGH = tables.set({ "Cos", "Exp", "Log", "Sigmoid", "Sin" })
local IS_EXACT_IF_WHOLE = tables.set({ "CumSum", "MatMul", "Pow", "ReduceMean", "ReduceProd", "ReduceSum" })

---@param op string
---@return boolean
function kernels.has(op) return BY_OP[op] ~= nil end

---An empty axis counts as 1, since a kernel may go through the others all the same.
---@param shape sg.Size[]?
---@param most integer
---@return boolean
function kernels.is_within(shape, most)
  local work = 1.0
  for _, size in ipairs(shape or { "?" }) do
    if not math.type(size) or size < 0 then return false end
    work = work * math.max(1, size --[[@as integer]])
  end
  return work <= most
end

---Exporters join sizes that are known with others that are not.
---@param node sg.Node
---@param inputs table[]
---@param most integer
local function add_unknown_parts(node, inputs, most)
  local dtype
  for position = 1, #node.inputs do
    dtype = dtype or inputs[position] and inputs[position].dtype
  end
  for position = 1, dtype and #node.inputs or 0 do
    local part = inputs[position]
    if kernels.is_within(part, most) and not part.values then
      inputs[position] = tables.merge(rule.part(part), { values = rule.repeated("?", rule.count(part)), dtype = dtype })
    end
  end
end

---@param node sg.Node
---@param inputs table[]
---@return boolean
local function has_operands(node, inputs)
  if READS_NO_ELEMENTS[node.op] then return true end
  for position, value in ipairs(node.inputs) do
    if value and not (inputs[position] and inputs[position].values) then return false end
  end
  return true
end

---@param values any[]
---@return boolean
local function are_small_and_whole(values)
  for _, value in ipairs(values) do
    if not math.type(value) or value % 1 ~= 0 or math.abs(value) > 2 ^ 20 then return false end
  end
  return true
end

---@param node sg.Node
---@param inputs sg.onnx.Array[]
---@param array sg.onnx.Array an output, which loses the elements that some run would not give
local function keep_certain_elements(node, inputs, array)
  if READS_NO_ELEMENTS[node.op] or ONLY_CHOOSES[node.op] then return end
  if not numbers.is_float(array.dtype) then return numbers.forget_overflows(array, inputs) end
  local is_rough = IS_ROUGH[node.op]
    or IS_EXACT_IF_WHOLE[node.op] and not (are_small_and_whole(inputs[1].values) and are_small_and_whole(array.values))
  if is_rough then array.values = nil end
end

---Between two float16 nodes ONNX Runtime may keep float32, in which such a number stays finite.
---@param node sg.Node
---@param values any[]
---@param dtype string?
---@return boolean
local function overflows_half(node, values, dtype)
  for _, value in ipairs(dtype == "float16" and not node.op:find("^Cast") and values or {}) do
    if math.type(value) and math.abs(value) >= 65520 and math.abs(value) < math.huge then return true end
  end
  return false
end

---Between two float16 nodes ONNX Runtime may keep float32, and so not round.
---@param node sg.Node
---@param values any[] before they were rounded
---@param array sg.onnx.Array
---@return boolean
local function is_rounded_to_half(node, values, array)
  if array.dtype ~= "float16" or node.op:find("^Cast") then return false end
  for index, value in ipairs(values) do
    if value ~= array.values[index] then return true end
  end
  return node.op == "Sum" and node.inputs[3] ~= nil
end

---Gives the shapes of the outputs their `values` and `dtype`, where it can.
---@param node sg.Node
---@param inputs sg.OpenInputs
---@param outputs table[]
---@param most integer of elements in an output
function kernels.fill_in(node, inputs, outputs, most)
  if node.op == "Concat" then add_unknown_parts(node, inputs, most) end
  if not has_operands(node, inputs) then return end
  for _, shape in ipairs(outputs) do
    if kernels.is_within(shape, most) then
      local values, dtype = BY_OP[node.op](node, inputs, shape)
      if values and #values == rule.count(shape) and not overflows_half(node, values, dtype) then
        shape.values, shape.dtype = numbers.fit(values, dtype)
      end
      if shape.values and inputs.is_certain and is_rounded_to_half(node, values or {}, shape) then shape.values = nil end
      if shape.values and inputs.is_certain then keep_certain_elements(node, inputs, shape) end
    end
  end
end

return kernels
