-- Replaces what can be evaluated with a constant. That is only for a model whose file holds its weights.
local facts = require("simplify.facts")

local folding = {}

-- All larger results together may add so many bytes to the file, or this share of its weights.
local LEAST_GROWTH, GROWTH_SHARE = 262144, 0.1

-- With floats, the last bits of these depend on the runtime. In float16, a runtime may not round the others either.
local ROUGH = facts.set_of("cos cumulative_sum exp log matmul power reduce_mean reduce_product reduce_sum sigmoid sin")
local ROUNDING = facts.set_of("add divide multiply reciprocal remainder sqrt subtract")

---@param graph sg.Graph
---@return number
function folding.allowed_growth(graph)
  local bytes = 0
  for _, input in ipairs(graph.inputs) do
    bytes = bytes + (input.is_constant and facts.bytes_of(input.certain_shape, input.dtype) or 0)
  end
  return math.max(LEAST_GROWTH, GROWTH_SHARE * bytes)
end

---@param sweep simplify.Sweep
---@param value sg.Value
---@return boolean whether it is an input or a constant node, here or in the graph that it comes from
local function is_given(sweep, value)
  local maker = value.node
  if not maker.is_variable then return maker.meaning_name == "constant" end
  local source = sweep:fact(value, "outer")
  if not source then return true end
  while source.node.is_variable and source.outer do
    source = source.outer
  end
  return source.node.is_variable or source.node.meaning_name == "constant"
end

---A later node, such as Floor or Equal, can make a whole step of one bit.
---@param node sg.Node that has facts
---@return boolean whether sgengine computes the very bits that a runtime does
local function is_exact(node)
  if node.bodies[1] then return not facts.holds_node(node.bodies[1], function(inner) return not is_exact(inner) end) end
  local name = node.meaning_name
  local output = (ROUGH[name] or ROUNDING[name]) and node.outputs[1]
  local dtype = output and output.dtype or ""
  local is_rough = ROUGH[name] and dtype:find("float") or dtype == "float16"
  return not is_rough or facts.are_numbers(output.elements)
end

---@param sweep simplify.Sweep
---@param node sg.Node
---@return boolean
local function knows_elements(sweep, node)
  for _, output in ipairs(node.outputs) do
    if not facts.are_numbers(sweep:fact(output, "elements")) then return false end
  end
  return true
end

---The reader of a node that has not been folded would be evaluated through that node, and all before it.
---@param sweep simplify.Sweep
---@param node sg.Node
---@return boolean
local function may_fold(sweep, node)
  if sweep:fact(node, "kind") == "data" or not sweep:may_make_constants() then return false end
  for _, input in ipairs(node.inputs) do
    if input and not is_given(sweep, input) then return knows_elements(sweep, node) end
  end
  return is_exact(sweep:original(node))
end

---@param sweep simplify.Sweep
---@param node sg.Node
---@return number bytes of its large outputs, less those of the large constants that only it reads
local function growth_from(sweep, node)
  local bytes = 0
  for _, output in ipairs(node.outputs) do
    local own = sweep:bytes(output)
    bytes = bytes + (own > facts.SMALL_BYTES and own or 0)
  end
  if bytes == 0 then return 0 end
  for _, input in ipairs(node.inputs) do
    local is_shared = sweep.shared.shares_weights and sweep:bytes(input) > facts.SMALL_BYTES and input.is_constant
    if is_shared then return math.huge end
    local is_freed = input and input.tensor and input.consumer_count == 1 and not input.is_output
    bytes = bytes - (is_freed and sweep:bytes(input) or 0)
  end
  return bytes
end

---@param sweep simplify.Sweep
---@param node sg.Node
---@param is_constant boolean whether that is its meaning; it then only becomes a weight, which a body cannot have
---@return boolean
function folding.fold(sweep, node, is_constant)
  if not sweep.traits.holds_weights or is_constant and sweep.originals then return false end
  if not (is_constant or may_fold(sweep, node)) then return false end
  local outputs, tensors, growth = node.outputs, {}, is_constant and 0 or growth_from(sweep, node)
  if growth > sweep.shared.bytes_left then return false end
  for index, output in ipairs(outputs) do
    tensors[index] = output and (output.tensor or sweep:original(output):evaluate())
    if not tensors[index] or #tensors[index] > facts.MOST_MOVED then return false end
  end
  for index, output in ipairs(outputs) do
    sweep:replace(output, sweep:constant(tensors[index], output.name))
  end
  sweep.graph:remove_node(node)
  sweep.shared.bytes_left = sweep.shared.bytes_left - growth
  return true
end

return folding
