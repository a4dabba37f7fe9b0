-- What the verbs read: files of operators, and the graph with its weights and shapes.
local core = require("sgengine.core")
local formats = require("sgengine.interfaces.formats")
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

---@param graph sg.Graph
---@param shapes table<string, sg.Shape>
local function check_shapes(graph, shapes)
  for _, name in ipairs(tables.sorted_keys(shapes)) do
    local fault = formats.of(graph).shape_fault(name, shapes[name])
    if fault then error(fault, 0) end
  end
end

---Reads a graph with those of the shapes, types and sizes whose names it has.
---@param request sg.command.Request
---@param path string
---@param is_used table<string, true> gets those names
---@return sg.Graph graph
---@return sg.LoadSettings settings that it got
function input.read_one_of_many(request, path, is_used)
  local graph, settings = core.read_graph(path), { shapes = {}, dtypes = {}, dims = {} }
  local symbols = require("sgengine.graph.symbols").of_inputs(graph)
  for field, own in pairs(settings) do
    for name, given in pairs(request[field]) do
      if field == "dims" and symbols[name] or field ~= "dims" and core.inputs_named(graph, name)[1] then
        own[name], is_used[name] = given, true
      end
    end
  end
  check_shapes(graph, settings.shapes)
  settings.params, settings.shapes_file = request.params, request.shapes_file
  load_settings(graph, settings)
  return graph, settings
end

---A misspelt name would else be ignored for every model.
---@param request sg.command.Request
---@param is_used table<string, true>
---@return string[] faults
function input.unused_settings(request, is_used)
  local faults = {}
  for _, flag in ipairs({ "dim", "shape", "dtype" }) do
    for _, name in ipairs(tables.sorted_keys(request[flag .. "s"])) do
      if not is_used[name] then faults[#faults + 1] = ("--%s: no model has '%s'"):format(flag, name) end
    end
  end
  return faults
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
  local warning = core.take_warning(graph)
  terminal.warn({ warning and ("%s: %s"):format(path or "standard input", warning) })
  check_shapes(graph, request.shapes or {})
  local unmatched = load_settings(graph, request)
  if unmatched[1] then
    local names = terminal.list(unmatched, 4)
    terminal.warn({ ("%s: arrays that match no input are left out: %s"):format(request.params, names) })
  end
  return graph, path or "standard input"
end

return input
