-- sgengine inline
local bodies = require("sgengine.graph.bodies")
local core = require("sgengine.core")
local input = require("sgengine.command.input")
local output = require("sgengine.command.output")
local tables = require("sgengine.util.tables")
local terminal = require("sgengine.util.terminal")

local MOST_NAMES = 10

---@param graph sg.Graph
---@param filter string
---@return string[] functions that its nodes call, at any depth
local function find_calls(graph, filter)
  local called = {}
  bodies.each_node(graph, function(node)
    if core.is_call(node) then called[node.op] = true end
  end, filter)
  return tables.sorted_keys(called)
end

---@param request sg.command.Request
return function(request)
  local graph, name = input.read_graph(request)
  local flat = graph:inline()
  local filter = core.op_filter(flat, function(_, is_defined) return is_defined end)
  local kept = filter and find_calls(flat, filter)
  output.save({ { flat, request.output } })
  if not (kept and kept[1]) then return end
  terminal.warn({ ("%s: calls that cannot be expanded stay: %s"):format(name, terminal.list(kept, MOST_NAMES)) })
end
