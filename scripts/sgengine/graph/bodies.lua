-- The graphs inside a node, and the values that their inputs stand for.
local core = require("sgengine.core")
local formats = require("sgengine.interfaces.formats")

local bodies = {}

local NONE = {}

---Each body has one object for as long as its node has that body. The caller must not change the list.
---@param node sg.Node
---@return sg.Graph[]
function bodies.of(node) return core.bodies(node) or NONE end

---Visits each node before those of its bodies, at any depth.
---@param graph sg.Graph
---@param visit fun(node: sg.Node)
---@param filter string? from core.op_filter; then it visits only those that pass, and those that have bodies
function bodies.each_node(graph, visit, filter)
  for _, node in ipairs(filter and core.find_nodes(graph, filter) or graph.nodes) do
    visit(node)
    for _, body in ipairs(bodies.of(node)) do
      bodies.each_node(body, visit, filter)
    end
  end
end

---What each body's inputs stand for, as of so many edits to the graph around it.
---@type table<sg.Graph, { edit_count: integer, outer: table<sg.Value, sg.Value> }>
local known = setmetatable({}, { __mode = "k" })

---@param body sg.Graph
---@param node sg.Node
---@param index integer
---@return table<sg.Value, sg.Value>
local function find_outer_values(body, node, index)
  local outer, inner_inputs, outer_inputs = {}, body.inputs, node.inputs
  for place, source in pairs(core.body_sources(node, index)) do
    if not source.role then outer[inner_inputs[place]] = outer_inputs[source.position] end
  end
  return outer
end

---@param value sg.Value
---@return sg.Value? outer what an input of a body stands for, if it sees that as it is
function bodies.outer_value(value)
  local body = core.value_graph(value)
  local node, index = core.body_owner(body)
  if not node then return nil end
  local edit_count = core.edit_count((assert(core.node_place(node))))
  if not known[body] or known[body].edit_count ~= edit_count then
    known[body] = { edit_count = edit_count, outer = find_outer_values(body, node, index) }
  end
  local outer = known[body].outer[value]
  return outer and core.value_graph(outer) and outer or nil
end

---@param graph sg.Graph
---@return integer count of its nodes in a file, which has the members of a flat subgraph in its place
function bodies.size_in_file(graph)
  local size = graph:size()
  for _, node in ipairs(core.has_bodies(graph) and graph.nodes or NONE) do
    local body = core.flat_strategy(node) and bodies.of(node)[1]
    if body then size = size - 1 + bodies.size_in_file(body) - #body.inputs end
  end
  return size
end

---@param graph sg.Graph
---@param filter string from core.op_filter
---@return boolean whether a node without bodies passes it, at any depth
function bodies.holds_op(graph, filter)
  for _, node in ipairs(core.find_nodes(graph, filter)) do
    if not core.bodies(node) then return true end
    for _, body in ipairs(bodies.of(node)) do
      if bodies.holds_op(body, filter) then return true end
    end
  end
  return false
end

---Gives a function that edits the node's twin in a copy of its graph, or nil to leave the node alone.
---@alias sg.EditPlanner fun(node: sg.Node): fun(twin: sg.Node, copy: sg.Graph)?

---@param node sg.Node
---@param filter string
---@param plan sg.EditPlanner
---@return table<integer, sg.Graph> by position, those that have changed
local function edited_bodies(node, filter, plan)
  local changed = {}
  for position, body in ipairs(bodies.of(node)) do
    local edited = bodies.edited(body, filter, plan)
    if edited ~= body then changed[position] = edited end
  end
  return changed
end

---Edits some nodes at any depth. A copy of a body knows nothing of the graph around it, so each edit is
---planned on the original, which has the facts.
---@param graph sg.Graph without edits
---@param filter string from core.op_filter; `plan` also gets the nodes around those that pass
---@param plan sg.EditPlanner
---@return sg.Graph copy or the graph itself, if nothing is to change
function bodies.edited(graph, filter, plan)
  local copy, edits = nil, {}
  for _, node in ipairs(core.find_nodes(graph, filter)) do
    local edit, changed = plan(node), edited_bodies(node, filter, plan)
    if edit or next(changed) then
      copy = copy or graph:copy()
      local twin = assert(copy:get_node(select(2, core.node_place(node))))
      for position, body in pairs(changed) do
        core.set_body(twin, position, body)
      end
      -- Removing a node would shift the places of the later twins.
      edits[#edits + 1] = edit and function() edit(twin, copy) end
    end
  end
  for _, edit in ipairs(edits) do
    edit()
  end
  return copy and copy:copy() or graph
end

---@param node sg.Node
---@param graph sg.Graph
---@return boolean
function bodies.is_known_op(node, graph)
  return core.is_known(node) or core.fits_body(node) and formats.of(graph).calls_are_known or false
end

return bodies
