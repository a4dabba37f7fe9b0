-- A graph that is simpler than its original, or is cut out of it, can lead ONNX Runtime's optimizer into a wrong
-- rewrite. A *guard* is a node that changes no number, and prevents that.
local bodies = require("sgengine.graph.bodies")
local core = require("sgengine.core")
local hand_over = require("sgengine.runtimes.onnx.hand_over")
local inference = require("sgengine.inference")
local quantizing = require("sgengine.runtimes.onnx.quantizing")

local guards = {}

---@alias sg.onnx.Guard fun(node: sg.Node, graph: sg.Graph)

---@param op string
---@return boolean
local function may_need_guard(op)
  return quantizing.QUANTIZES[op] or quantizing.DEQUANTIZES[op] or op == "Expand" or
    op == "Div"
end

---@param graph sg.Graph
---@param filter string
---@param visit fun(node: sg.Node) for those that pass, in loops and branches too
local function each_node(graph, filter, visit)
  for _, node in ipairs(core.find_nodes(graph, filter)) do
    visit(node)
    for _, body in ipairs(node:is("@control_flow") and bodies.of(node) or {}) do
      each_node(body, filter, visit)
    end
  end
end

---The runtime would drop an Identity, but it keeps a Sum of one input.
---@type sg.onnx.Guard
local function put_sum_before(node, graph)
  node:set_input(1, graph:add_node(graph:unused_name(node.name .. "_guard"), "Sum", { node.inputs[1] }))
end

---The output comes from a second Transpose, which moves nothing. So a device needs no further operator.
---@param rank integer
---@return sg.onnx.Guard
local function giving_output_apart(rank)
  return function(node, graph)
    local value, order = node.inputs[1], {}
    if not value.is_output then return end
    for axis = 1, rank do
      order[axis] = axis - 1
    end
    local readers, name = value.consumers, graph:unused_name(node.name .. "_guard")
    hand_over(graph, value, graph:add_node(name, "Transpose", { value }, { perm = order }).outputs[1])
    core.rename_value(value, value.name .. "_unguarded")
    for _, reader in ipairs(readers) do
      reader.node:set_input(reader.position, value)
    end
  end
end

---@param node sg.Node a Transpose whose input the runtime would round
---@return sg.onnx.Guard
local function transpose_guard(node)
  local input = node.inputs[1]
  local rank = #(node:param("perm") or inference.if_known(input, "certain_shape") or {})
  if rank == 0 or quantizing.readers_of(input).has_body then return put_sum_before end
  return giving_output_apart(rank)
end

---The runtime drops an Expand whose shape it can fold, and that makes no axis longer. It forgets about 1 to 0.
---@param node sg.Node an Expand
---@return integer[] axes that would stay too long
local function emptied_axes(node)
  local data, operand = table.unpack(node.inputs)
  local sizes = data and operand and inference.unless_mismatched(function() return operand.elements end)
  local shape, axes = sizes and inference.if_known(data, "certain_shape"), {}
  for position, size in ipairs(shape and #sizes <= #shape and sizes or {}) do
    local axis = #shape - #sizes + position
    if math.type(size) and size > 1 and shape[axis] == 1 then return {} end
    if size == 0 and shape[axis] ~= 0 then axes[#axes + 1] = axis - 1 end
  end
  return axes
end

---@param graph sg.Graph
---@param reader sg.Node
---@param tensor sg.Tensor
---@return sg.Node
local function add_constant(graph, reader, tensor)
  return graph:add_node(graph:unused_name(reader.name .. "_operand"), "Constant", {}, { value = tensor })
end

---@param axes integer[]
---@param opset integer
---@return sg.onnx.Guard
local function emptying_before(axes, opset)
  return function(node, graph)
    local function constant(items) return add_constant(graph, node, core.new_tensor({ #axes }, "int64", items)) end
    local zeros = core.new_tensor({ #axes }, "int64", 0):to_table()
    local inputs, attrs = { node.inputs[1] }, { starts = zeros, ends = zeros, axes = axes }
    if opset >= 10 then
      local bound = constant(zeros)
      inputs, attrs = { node.inputs[1], bound, bound, constant(axes) }, {}
    end
    node:set_input(1, graph:add_node(graph:unused_name(node.name .. "_guard"), "Slice", inputs, attrs))
  end
end

---The runtime turns (1 / x) * y into y / x, even for integers. It leaves -1 / x / -1 alone.
---@param node sg.Node a Div
---@return sg.onnx.Guard?
local function division_guard(node)
  local numerator, quotient, is_multiplied = node.inputs[1], node.outputs[1], false
  for _, reader in ipairs(numerator and quotient and quotient.consumers or {}) do
    is_multiplied = is_multiplied or reader.node.op == "Mul"
  end
  local dtype = is_multiplied and numerator.node.kind ~= "data" and inference.if_known(numerator, "dtype")
  local one = (dtype == "int32" or dtype == "int64") and inference.unless_mismatched(numerator.evaluate, numerator)
  if not (one and #one == 1 and one[1] == 1) then return nil end
  return function(twin, graph)
    local minus_one = add_constant(graph, twin, core.new_tensor(one.shape, one.dtype, -1))
    twin:set_input(1, graph:add_node(graph:unused_name(twin.name .. "_guard"), "Div", { minus_one, twin.inputs[2] }))
    twin:set_input(2, minus_one)
  end
end

---@type table<sg.Graph, table<string, true>>
local refused_by_graph = setmetatable({}, { __mode = "k" })

---A model that the runtime refuses as it is was made for another tool, in whose way a guard would only be.
---@param original sg.Graph without edits
---@return table<string, true> names of the nodes for which it is refused
local function refused_nodes(original)
  if refused_by_graph[original] then return refused_by_graph[original] end
  local names, filter = {}, core.op_filter(original, function(op) return quantizing.DEQUANTIZES[op] end)
  each_node(original, filter or "", function(node)
    if not quantizing.DEQUANTIZES[node.op] then return end
    local readers, is_refused = quantizing.failing_readers(node, (core.versions(original)))
    for _, reader in ipairs(is_refused and readers or {}) do
      names[reader.name] = true
    end
  end)
  refused_by_graph[original] = names
  return names
end

---@param graph sg.Graph
---@param original sg.Graph?
---@return table<sg.Node, sg.onnx.Guard>
local function plan(graph, original)
  local planned, is_seen, opset = {}, {}, core.versions(graph)
  each_node(graph, core.op_filter(graph, may_need_guard) or "", function(node)
    if quantizing.QUANTIZES[node.op] then
      local transpose = quantizing.rounding_transpose(node, is_seen)
      if transpose then planned[transpose] = transpose_guard(transpose) end
    elseif quantizing.DEQUANTIZES[node.op] then
      for _, reader in ipairs((quantizing.failing_readers(node, opset))) do
        if not (original and refused_nodes(original)[reader.name]) then planned[reader] = put_sum_before end
      end
    elseif node.op == "Expand" then
      local axes = emptied_axes(node)
      planned[node] = axes[1] and emptying_before(axes, opset)
    elseif node.op == "Div" and opset >= 9 then
      planned[node] = division_guard(node)
    end
  end)
  return planned
end

---It edits the graph, with its loops and branches, but no function.
---@param graph sg.Graph
---@param original sg.Graph? that it was made from
---@return boolean has_changed
function guards.add(graph, original)
  local planned = plan(graph, original)
  if not next(planned) then return false end
  local filter = assert(core.op_filter(graph, function() return true end))
  for _, node in ipairs(graph.nodes) do
    for position, body in ipairs(node.bodies) do
      local edited = bodies.edited(body, filter, function(inner) return planned[inner] end)
      if edited ~= body then core.set_body(node, position, edited) end
    end
    if planned[node] then planned[node](node, graph) end
  end
  return true
end

---The runtime inlines functions before it optimizes, so a guard may be needed across a call.
---@param graph sg.Graph
---@param original sg.Graph that it was made from
---@return sg.Graph inlined if that needs a guard; or else the graph itself
function guards.inlined_if_needed(graph, original)
  if not (core.has_bodies(graph) and core.op_filter(graph, may_need_guard)) then return graph end
  local inlined = graph:inline()
  return next(plan(inlined, original)) and inlined or graph
end

return guards
