-- What the verbs read: files of operators, and the graph with its weights and shapes.
local core = require("sgengine.core")
local formats = require("sgengine.formats")
local load_settings = require("sgengine.graph.load_settings")
local loader = require("sgengine.strategy.loader")
local tables = require("sgengine.util.tables")
local terminal = require("sgengine.util.terminal")

local input = {}

---@param request sg.command.Request
function input.load_ops(request)
  for _, path in ipairs(request.ops) do
    loader.load(path)
  end
end

---@param request sg.command.Request
---@return sg.Graph graph
---@return string name for messages
function input.read_graph(request)
  input.load_ops(request)
  local path = request.graph ~= "-" and request.graph or nil
  core.progress(path and "reading")
  local graph = core.read_graph(path)
  core.progress("working")
  for _, name in ipairs(tables.sorted_keys(request.shapes or {})) do
    local fault = formats.of(graph).shape_fault(name, request.shapes[name])
    if fault then error(fault, 0) end
  end
  local unmatched = load_settings(graph, request)
  if unmatched[1] then
    local warning = "sgengine: warning: %s: arrays that match no input are left out: %s"
    terminal.write(io.stderr, { warning:format(request.params, terminal.list(unmatched, 4)) })
  end
  return graph, path or "standard input"
end

return input
