-- The graphs inside a node, and the values that their inputs stand for.
local core = require("sgengine.core")
local formats = require("sgengine.formats")

local bodies = {}

local NONE = {}

---Each body has one object for as long as its node has that body. The caller must not change the list.
---@param node sg.Node
---@return sg.Graph[]
function bodies.of(node) return core.bodies(node) or NONE end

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

---@param node sg.Node
---@param graph sg.Graph
---@return boolean
function bodies.is_known_op(node, graph)
  return core.is_known(node) or core.fits_body(node) and formats.of(graph).calls_are_known or false
end

return bodies
