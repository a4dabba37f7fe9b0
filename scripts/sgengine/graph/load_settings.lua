-- Gives a graph that has just been read its weights, and the shapes and types of its inputs.
local core = require("sgengine.core")
local formats = require("sgengine.interfaces.formats")
local tables = require("sgengine.util.tables")
local weights = require("sgengine.graph.weights")

---@class sg.LoadSettings
---@field params? string a weights file
---@field shapes? table<string, sg.Shape> by input
---@field shapes_file? string a file of recorded shapes and types
---@field dtypes? table<string, string> by input
---@field dims? table<string, integer> by symbol

---@param graph sg.Graph
---@param path string
---@return string[] unmatched
local function load_file(graph, path)
  local args, aux = weights.format_for_file(graph, path).read_params(path)
  local count = #tables.sorted_keys(args) + #tables.sorted_keys(aux)
  if math.type(next(args)) then error(path .. ": its arrays have no names, so they match no input", 0) end
  local _, unmatched = weights.set_params(graph, args, aux)
  if count > 0 and #unmatched == count then
    error(("%s: no array matches an input of the graph; the first is '%s'"):format(path, unmatched[1]), 0)
  end
  return unmatched
end

---@param graph sg.Graph
---@param given table<string, any>
---@param noun "shape"|"dtype"
local function assume(graph, given, noun)
  for _, name in ipairs(tables.sorted_keys(given)) do
    local inputs = type(name) == "string" and core.inputs_named(graph, name) or {}
    if not inputs[1] then
      local advice = weights.input_advice(graph, name)
      core.fail(("a %s is given for '%s', which is no input of the graph; %s"):format(noun, name, advice))
    end
    for _, input in ipairs(inputs) do
      local assumed = {}
      assumed.shape, assumed.dtype = core.claimed(input, "assumed")
      assumed[noun] = given[name]
      core.claim(input, "assumed", assumed.shape, assumed.dtype)
      core.check_claims(input)
    end
  end
end

---@param graph sg.Graph that has just been read
---@param settings sg.LoadSettings
---@return string[] unmatched the arrays of the weights file that no input takes
return function(graph, settings)
  if settings.shapes_file then require("sgengine.graph.recorded")(graph, settings.shapes_file) end
  assume(graph, settings.shapes or {}, "shape")
  assume(graph, settings.dtypes or {}, "dtype")
  core.bind_symbols(graph)
  if next(settings.dims or {}) then require("sgengine.graph.symbols").assume(graph, settings.dims) end
  if next(settings.dims or {}) or next(settings.shapes or {}) then
    formats.of(graph).after_assuming(graph, settings.dims or {})
  end
  return settings.params and load_file(graph, settings.params) or {}
end
