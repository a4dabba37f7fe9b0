-- Loading refuses what is no graph at all. This finds the faults that partitioning can live with, but
-- a runtime cannot.
local bodies = require("sgengine.graph.bodies")
local core = require("sgengine.core")
local formats = require("sgengine.interfaces.formats")
local inference = require("sgengine.inference")
local tables = require("sgengine.util.tables")

local check = {}

---@class sg.Findings
---@field faults string[]
---@field unknown table<string, true> operators
---@field warnings table<string, true>

---@param graph sg.Graph
---@param place string
---@param faults_of fun(node: sg.Node): string[]
---@param found sg.Findings
local function check_nodes(graph, place, faults_of, found)
  local format = formats.of(graph)
  for _, node in ipairs(graph.nodes) do
    if not (node.is_variable or bodies.is_known_op(node, graph)) then found.unknown[node.op] = true end
    local faults, warning = faults_of(node), format.node_warning(node)
    if core.is_from_file(node) then faults[#faults + 1] = format.file_fault(node) end
    for _, fault in ipairs(faults) do
      found.faults[#found.faults + 1] = ("%s%s: %s"):format(place, node, fault)
    end
    if warning then found.warnings[warning] = true end
    for _, body in ipairs(bodies.of(node)) do
      check_nodes(body, ("%sin %s: "):format(place, node), faults_of, found)
    end
  end
end

---@param graph sg.Graph
---@return string[] faults
---@return string[] unknown_ops
---@return string[] warnings
function check.graph(graph)
  local found = { faults = {}, unknown = {}, warnings = {} }
  graph:copy() -- It raises if edits have left no graph at all.
  check_nodes(graph, "", formats.node_checker(graph), found)
  local faults = found.faults
  -- Rules count on sound attributes.
  if not faults[1] then faults[1] = inference.fault(graph) end
  if not faults[1] then faults = formats.of(graph).graph_faults(graph) end
  return faults, tables.sorted_keys(found.unknown), tables.sorted_keys(found.warnings)
end

return check
