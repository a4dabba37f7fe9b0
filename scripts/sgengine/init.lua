-- The public Lua API; docs/lua.md is its reference. The other modules in this folder are internal.
local core = require("sgengine.core")
local fields = require("sgengine.fields")
local partition = require("sgengine.partition")
local partitioner = require("sgengine.partitioner")
require("sgengine.objects")

local sg = { Graph = {} }

---@type string
sg.version = core.version

sg.partitioner = partitioner.new
sg.find_partitioner = partitioner.find

---Reads a model file.
---@param path string
---@param settings? table none is known yet
---@return sg.Graph
function sg.load(path, settings)
  fields.check_argument("sg.load", "path", path, "string")
  fields.check_settings("sg.load", settings, {})
  return core.read_graph(path)
end

---Reads the text of a symbol file.
---@param text string
---@return sg.Graph
function sg.Graph.from_string(text)
  fields.check_argument("sg.Graph.from_string", "text", text, "string")
  return core.parse_graph(text)
end

---Runs a strategy on a graph, which is left unchanged.
---@param graph sg.Graph
---@param strategy string|sg.Partitioner|sg.StrategyFields a file, a partitioner or its name, or one strategy
---@param settings? sg.PartitionSettings
---@return sg.Result
function sg.partition(graph, strategy, settings)
  if not core.is_graph(graph) then error("sg.partition: expected a graph, got " .. type(graph), 2) end
  fields.check_argument("sg.partition", "strategy", strategy, "string or table")
  fields.check_settings("sg.partition", settings, { options = "table", backend = "string" })
  settings = settings or {}
  return (partition.run(graph, partition.prepare(strategy, settings.backend, settings.options)))
end

return sg
