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
---@param called table<string, true> gets the functions that its nodes call
---@return table<string, true> called
local function find_calls(graph, filter, called)
  for _, node in ipairs(core.find_nodes(graph, filter)) do
    if core.is_call(node) then called[node.op] = true end
    for _, body in ipairs(bodies.of(node)) do
      find_calls(body, filter, called)
    end
  end
  return called
end

---@param request sg.command.Request
return function(request)
  local graph, name = input.read_graph(request)
  local flat = graph:inline()
  local filter = core.op_filter(flat, function(_, is_defined) return is_defined end)
  local kept = filter and tables.sorted_keys(find_calls(flat, filter, {}))
  output.save({ { flat, request.output } })
  if not (kept and kept[1]) then return end
  terminal.warn({ ("%s: calls that cannot be expanded stay: %s"):format(name, terminal.list(kept, MOST_NAMES)) })
end
