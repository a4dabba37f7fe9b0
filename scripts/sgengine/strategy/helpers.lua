-- Callbacks that many strategies need. They use only the public API.
local helpers = {}

---A review that rejects a subgraph which only computes constants and shapes.
---@param subgraph sg.Subgraph
---@return boolean, string?
function helpers.require_data(subgraph)
  for _, node in ipairs(subgraph.nodes) do
    if node.kind == "data" then return true end
  end
  return false, "it touches no data"
end

---@param value sg.Value
---@return boolean
local function has_one_reader(value)
  local consumers = value.consumers
  for _, consumer in ipairs(consumers) do
    if consumer.node ~= consumers[1].node then return false end
  end
  return not value.is_output
end

---@param node sg.Node
---@return boolean
local function quantizes(node) return node.meaning_name == "quantize" end

---@param node sg.Node
---@return boolean
local function dequantizes(node) return node.meaning_name == "dequantize" end

---A scale or a bound that is computed from the data may depend on the group, which would then lie on a cycle.
---@param node sg.Node
---@return boolean whether its inputs after the first are constants or inputs of the model
local function has_fixed_settings(node)
  for position, input in ipairs(node.inputs) do
    if position > 1 and input and not (input.is_constant or input.node.is_variable) then return false end
  end
  return true
end

---@param value sg.Value
---@return sg.Node[]
local function quantizers_of(value)
  local found = {}
  for _, consumer in ipairs(value.consumers) do
    if consumer.position == 1 and quantizes(consumer.node) and has_fixed_settings(consumer.node) then
      found[#found + 1] = consumer.node
    end
  end
  return found
end

---A runtime folds a Relu or a Clip into the quantizer behind it.
---@param group sg.Node[]
---@param value sg.Value
local function add_quantizers(group, value)
  local found, first = quantizers_of(value), value.consumers[1]
  local reader = first and first.position == 1 and has_one_reader(value) and first.node
  if reader and reader:is("@relu", "@clip") and has_fixed_settings(reader) and reader.outputs[1] then
    found = quantizers_of(reader.outputs[1])
    if found[1] then group[#group + 1] = reader end
  end
  table.move(found, 1, #found, #group + 1, group)
end

---@param node sg.Node
---@return sg.Node[]? group nil unless it reads a DequantizeLinear
local function qdq_group(node)
  local group, inputs, is_quantized = { node }, node.inputs, false
  for _, input in ipairs(inputs) do
    if input and dequantizes(input.node) then
      is_quantized = true
      if input.consumer_count <= #inputs and has_one_reader(input) then group[#group + 1] = input.node end
    end
  end
  if not is_quantized then return nil end
  for _, output in ipairs(node.outputs) do
    if output then add_quantizers(group, output) end
  end
  return group[2] and group
end

---For keep_together: each operator with the DequantizeLinear nodes that only it reads, and the
---QuantizeLinear nodes of its outputs, with any Relu or Clip before those.
---@param graph sg.Graph
---@return sg.Node[][]
function helpers.qdq_groups(graph)
  local groups = {}
  for _, node in ipairs(graph.nodes) do
    if not (quantizes(node) or dequantizes(node)) then groups[#groups + 1] = qdq_group(node) end
  end
  return groups
end

---A pass that gives each reader of a DequantizeLinear a copy of its own.
---@param graph sg.Graph
function helpers.copy_dequantize(graph)
  for _, node in ipairs(graph.nodes) do
    local value, copies = dequantizes(node) and node.outputs[1], {}
    local consumers = value and value.consumers or {}
    if value and consumers[1] and not value.is_output then copies[consumers[1].node] = node end
    for _, consumer in ipairs(consumers) do
      local reader = consumer.node
      copies[reader] = copies[reader] or graph:add_node(graph:unused_name(node.name), node.op, node.inputs, node.attrs)
      if copies[reader] ~= node then reader:set_input(consumer.position, copies[reader]) end
    end
  end
end

return helpers
