-- sgengine check. Loading refuses what is no graph at all. This goes on to the faults that
-- partitioning can live with, but MXNet cannot.
local core = require("sgengine.core")
local paths = require("sgengine.command.paths")
local tables = require("sgengine.tables")
local terminal = require("sgengine.command.terminal")

local MOST_FAULTS = 20

---@param node sg.Node
---@param input_count integer?
---@param is_subgraph boolean
---@return string? fault
local function node_fault(node, input_count, is_subgraph)
  if input_count and #node.inputs ~= input_count then
    return ("expected %s, got %d"):format(terminal.count(input_count, "input"), #node.inputs)
  end
  if node.op ~= "_CachedOp" or is_subgraph then return nil end
  local body = node.bodies[1]
  if #node.bodies ~= 1 then return ("expected one subgraph, got %d"):format(#node.bodies) end
  return ("its subgraph has %s and %s, but the node has %d and %d"):format(
    terminal.count(#body.inputs, "input"),
    terminal.count(#body.outputs, "output"),
    #node.inputs,
    #node.outputs
  )
end

---@param graph sg.Graph
---@param place string
---@param faults string[]
---@param unknown table<string, true> operators
local function check(graph, place, faults, unknown)
  for _, node in ipairs(graph.nodes) do
    local is_known, input_count, is_subgraph = core.node_facts(node)
    if not (is_known or node.is_variable) then unknown[node.op] = true end
    local fault = node_fault(node, input_count, is_subgraph)
    if fault then faults[#faults + 1] = ("%s: %s: %s"):format(place, node, fault) end
    for _, body in ipairs(node.bodies) do
      check(body, ("%s: in %s"):format(place, node), faults, unknown)
    end
  end
end

---@param request sg.command.Request
return function(request)
  local graph, name = paths.read_graph(request.graph)
  local faults, unknown = {}, {}
  check(graph, name, faults, unknown)
  if next(unknown) then
    local ops = terminal.list(tables.sorted_keys(unknown), 10)
    terminal.write(io.stderr, { ("sgengine: warning: %s: operators that MXNet 1.9.1 lacks: %s"):format(name, ops) })
  end
  if #faults > 0 then
    terminal.write(io.stderr, table.move(faults, 1, MOST_FAULTS, 1, {}))
    error(("%s: %s"):format(name, terminal.count(#faults, "fault")), 0)
  end
  terminal.write(io.stdout, { ("%s: valid, %s"):format(name, terminal.count(graph:size(), "node")) })
end
