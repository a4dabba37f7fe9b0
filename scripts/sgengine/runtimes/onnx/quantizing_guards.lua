-- The guards beside quantizing nodes. guards.lua says what a guard is.
local bodies = require("sgengine.graph.bodies")
local core = require("sgengine.core")
local hand_over = require("sgengine.runtimes.onnx.hand_over")
local inference = require("sgengine.inference")
local quantizing = require("sgengine.runtimes.onnx.quantizing")
local tables = require("sgengine.util.tables")

local guards = {}

-- An attribute that lasts until the graph is saved. It lists the inputs that are to be kept apart.
-- bindings/objects/node.c hides it from `node.attrs`.
local APART = "__apart__"

local QUANTIZING_OPS = tables.with(quantizing.QUANTIZES, quantizing.DEQUANTIZES)

---@param graph sg.Graph
---@param filter string
---@param visit fun(node: sg.Node) for those that pass, at any depth
local function each_node(graph, filter, visit)
  bodies.each_node(graph, function(node)
    if not core.bodies(node) then visit(node) end
  end, filter)
end

---The runtime would drop an Identity, but it keeps a Sum of one input.
---@param node sg.Node
---@param graph sg.Graph
---@param input sg.Value
---@return sg.Node
local function add_sum(node, graph, input)
  return graph:add_node(graph:unused_name(node.name .. "_guard"), "Sum", { input })
end

---@type sg.onnx.Guard
local function put_sum_before(node, graph) node:set_input(1, add_sum(node, graph, node.inputs[1])) end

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

---The runtime inlines functions before it optimizes, and a file has no flat subgraph nodes.
---@param graph sg.Graph
---@return sg.Graph graph as the optimizer sees it
local function optimizers_view(graph)
  for _, node in ipairs(core.has_bodies(graph) and graph.nodes or {}) do
    for _, body in ipairs(bodies.of(node)) do
      if core.fits_body(node) or core.has_bodies(body) then return core.inline(graph) end
    end
  end
  return graph
end

---Nodes are found again by name. To a namesake that reads the same type, a Sum does no harm.
---@param node sg.Node
---@return string
local function key_of(node)
  local input = node.inputs[1]
  return ("%s %s %s"):format(node.op, input and inference.if_known(input, "dtype"), node.name)
end

---@param graph sg.Graph
---@param ops table<string, true> the quantizing operators to start from
---@param find fun(node: sg.Node): sg.Node[] the nodes that need a guard for its sake
---@param guard_for? fun(node: sg.Node): sg.onnx.Guard for a graph without calls; otherwise each gets a Sum
---@return sg.Graph
local function with_guards_around(graph, ops, find, guard_for)
  local filter = core.op_filter(graph, ops)
  if not (filter and bodies.holds_op(graph, filter)) then return graph end
  local view, planned, planned_ops = optimizers_view(graph), {}, {}
  each_node(view, filter, function(node)
    for _, found in ipairs(find(node)) do
      local is_at_top = view == graph and core.node_place(found) == graph
      planned[key_of(found)] = guard_for and is_at_top and guard_for(found) or put_sum_before
      planned_ops[found.op] = true
    end
  end)
  if not next(planned) then return graph end
  return bodies.edited(graph, assert(core.op_filter(graph, planned_ops)), function(node) return planned[key_of(node)] end)
end

---@param graph sg.Graph
---@return sg.Graph
function guards.keep_unrounded(graph)
  local is_seen = {}
  local function find(node) return { quantizing.rounding_transpose(node, is_seen) } end
  return with_guards_around(graph, quantizing.QUANTIZES, find, transpose_guard)
end

---@type table<sg.Graph, table<string, true>>
local refused_by_graph = setmetatable({}, { __mode = "k" })

---A model that the runtime refuses as it is was made for another tool. In its pieces, a guard would be in the way.
---@param original sg.Graph without edits, as the user gave it
---@return table<string, true> names of the nodes for which it is refused
local function refused_nodes(original)
  if refused_by_graph[original] then return refused_by_graph[original] end
  local names = {}
  each_node(original, core.op_filter(original, quantizing.DEQUANTIZES) or "", function(node)
    local readers, is_refused = quantizing.failing_readers(node, (core.versions(original)))
    for _, reader in ipairs(is_refused and readers or {}) do
      names[reader.name] = true
    end
  end)
  refused_by_graph[original] = names
  return names
end

---@param graph sg.Graph
---@param occasion sg.onnx.Occasion
---@return sg.Graph
function guards.hold_dequantizers(graph, occasion)
  local original, opset = occasion.original, core.versions(graph)
  local refused = original and not core.has_new_shapes(original) and refused_nodes(original) or {}
  local function find(node)
    local found = {}
    for _, reader in ipairs((quantizing.failing_readers(node, opset))) do
      if not refused[reader.name] then found[#found + 1] = reader end
    end
    return found
  end
  return with_guards_around(graph, quantizing.DEQUANTIZES, find)
end

---@param node sg.Node
---@param position integer
function guards.ask_apart(node, position)
  local graph, positions = assert(core.node_place(node)), core.setting(node, APART) or {}
  if not core.op_filter(graph, QUANTIZING_OPS) then return end
  tables.append_new(positions, { position }, tables.set(positions))
  node:set_attr(APART, positions)
  core.note_new_shapes(graph) -- That has the graph amended as it is saved.
end

---The readers of one value share a Sum. Where no quantizing node is left, as in many pieces, they need none.
---@param graph sg.Graph
---@return sg.Graph
function guards.keep_apart(graph)
  local filter, sums = core.op_filter(graph, QUANTIZING_OPS), {}
  if not filter then return graph end
  local is_needed = bodies.holds_op(graph, filter)
  local function guard(twin, copy)
    for _, position in ipairs(is_needed and core.setting(twin, APART) or {}) do
      local input = twin.inputs[position]
      if input then
        sums[input] = sums[input] or add_sum(twin, copy, input)
        twin:set_input(position, sums[input])
      end
    end
    twin:set_attr(APART, nil)
  end
  local any_op = assert(core.op_filter(graph, true))
  return bodies.edited(graph, any_op, function(node) return core.setting(node, APART) and guard end)
end

return guards
