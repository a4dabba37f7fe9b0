-- Loading refuses what is no graph at all. This finds the faults that partitioning can live with, but
-- a runtime cannot.
local bodies = require("sgengine.graph.bodies")
local core = require("sgengine.core")
local formats = require("sgengine.formats")
local inference = require("sgengine.inference")
local tables = require("sgengine.util.tables")

local check = {}

---@param graph sg.Graph
---@return fun(node: sg.Node): string[] faults_of one of its nodes, bodies aside
function check.for_nodes_of(graph)
  local find_op, node_faults, records = core.shared_of(graph).find_op, formats.of(graph).node_faults, {}
  return function(node)
    local op = core.op_key(node)
    if records[op] == nil then records[op] = find_op(op) or false end
    return node_faults(node, records[op] or nil, graph)
  end
end

---@param graph sg.Graph
---@param place string
---@param faults_of fun(node: sg.Node): string[]
---@param faults string[]
---@param unknown table<string, true>
local function check_nodes(graph, place, faults_of, faults, unknown)
  for _, node in ipairs(graph.nodes) do
    if not (node.is_variable or bodies.is_known_op(node, graph)) then unknown[node.op] = true end
    for _, fault in ipairs(faults_of(node)) do
      faults[#faults + 1] = ("%s%s: %s"):format(place, node, fault)
    end
    for _, body in ipairs(bodies.of(node)) do
      check_nodes(body, ("%sin %s: "):format(place, node), faults_of, faults, unknown)
    end
  end
end

---@param graph sg.Graph
---@return string[] faults
---@return string[] unknown_ops
function check.graph(graph)
  local faults, unknown = {}, {}
  graph:copy() -- It raises if edits have left no graph at all.
  check_nodes(graph, "", check.for_nodes_of(graph), faults, unknown)
  -- Rules count on sound attributes.
  if not faults[1] then faults[1] = inference.fault(graph) end
  if not faults[1] then faults = formats.of(graph).graph_faults(graph) end
  return faults, tables.sorted_keys(unknown)
end

return check
