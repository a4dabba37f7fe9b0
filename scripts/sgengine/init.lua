-- The public Lua API; docs/lua.md is its reference. Of the other modules here, `busted` and `testing` are public.
local core = require("sgengine.core")
local fields = require("sgengine.util.fields")
local formats = require("sgengine.interfaces.formats")
local helpers = require("sgengine.strategy.helpers")
local jobs = require("sgengine.strategy.job")
local json = require("sgengine.util.json")
local load_settings = require("sgengine.graph.load_settings")
local loader = require("sgengine.strategy.loader")
local partitioner = require("sgengine.strategy.partitioner")
local registry = require("sgengine.registry")
local results = require("sgengine.api.result")
local sandbox = require("sgengine.util.sandbox")
require("sgengine.api.objects")

local sg = { Graph = {}, Tensor = {} }

---@type string
sg.version = core.version

sg.partitioner = partitioner.new
sg.find_partitioner = partitioner.find
sg.op = registry.op
sg.find_op = registry.find
sg.op_group = registry.group
sg.patterns = require("sgengine.patterns.shipped")
sg.require_data = helpers.require_data
sg.qdq_groups = helpers.qdq_groups
sg.copy_dequantize = helpers.copy_dequantize

---Reads a model file.
---@param path string
---@param settings? sg.LoadSettings
---@return sg.Graph
function sg.load(path, settings)
  sandbox.check_files("sg.load")
  fields.check_argument("sg.load", "path", path, "string")
  fields.check_settings(
    "sg.load",
    settings,
    { params = "string", shapes = "table", dtypes = "table", dims = "table", shapes_file = "string" }
  )
  local graph = core.read_graph(path)
  load_settings(graph, settings or {})
  return graph
end

---Reads a weights file. One without names gives a list as `args`.
---@param path string
---@return table<any, sg.Tensor> args
---@return table<string, sg.Tensor> aux
function sg.load_params(path)
  sandbox.check_files("sg.load_params")
  fields.check_argument("sg.load_params", "path", path, "string")
  return formats.default().read_params(path)
end

---An empty graph, of MXNet by default.
---@param settings? sg.GraphSettings
---@return sg.Graph
function sg.Graph.new(settings) return formats.new_graph("sg.Graph.new", settings) end

---Reads the content of a model file, of any format.
---@param text string
---@return sg.Graph
function sg.Graph.from_string(text)
  fields.check_argument("sg.Graph.from_string", "text", text, "string")
  return core.parse_graph(text)
end

---Reads a symbol file or a plain graph that was decoded to a table.
---@param symbol table
---@return sg.Graph
function sg.Graph.from_json(symbol)
  fields.check_argument("sg.Graph.from_json", "the symbol", symbol, "table")
  return core.parse_graph(json.encode_symbol(symbol))
end

---@param list any
---@param shape sg.Shape
---@param axis integer
---@param flat any[]
---@return any[] flat
local function flatten(list, shape, axis, flat)
  if type(list) ~= "table" or #list ~= shape[axis] then
    core.fail(("sg.Tensor.new: expected lists of %s at depth %d, as the shape says"):format(shape[axis], axis))
  end
  if axis == #shape then return table.move(list, 1, #list, #flat + 1, flat) end
  for _, item in ipairs(list) do
    flatten(item, shape, axis + 1, flat)
  end
  return flat
end

---@param shape sg.Shape
---@param dtype? string float32 by default
---@param values? number|boolean|table|string one for all elements (0 by default), a flat or nested list, or bytes
---@return sg.Tensor
function sg.Tensor.new(shape, dtype, values)
  local is_nested = type(values) == "table" and type(values[1]) == "table" and type(shape) == "table" and shape[1]
  return core.new_tensor(shape, dtype or "float32", is_nested and flatten(values, shape, 1, {}) or values)
end

---Runs a strategy on a graph, which is left unchanged.
---@param graph sg.Graph
---@param strategy string|sg.Partitioner|sg.StrategyFields a file, a partitioner or its name, or one strategy
---@param settings? sg.PartitionSettings
---@return sg.Result
function sg.partition(graph, strategy, settings)
  if getmetatable(graph) ~= "sg.Graph" then core.fail("sg.partition: expected a graph, got " .. type(graph)) end
  fields.check_argument("sg.partition", "strategy", strategy, "string or table")
  -- In sg.partition(graph, require("name")), the third argument is where Lua has found that module.
  if type(strategy) == "table" and type(settings) == "string" and settings:find("[.:]%a+:?$") then settings = nil end
  fields.check_settings(
    "sg.partition",
    settings,
    { options = "table", backend = "string", form = "string", passes = "table", probed = "string" }
  )
  settings = settings or {}
  if settings.probed then sandbox.check_files("sg.partition with probed") end
  fields.check("sg.partition", fields.list_fault("passes", settings.passes or {}))
  fields.check("sg.partition", jobs.form_fault(settings.form))
  local job = jobs.prepare(strategy, settings)
  local result, run = results.of(graph, job)
  results.compile(result, run, job)
  return result
end

---Forgets all that was registered, and which strategy files have run.
function sg.reset()
  registry.reset()
  partitioner.reset()
  loader.reset()
end

return sg
