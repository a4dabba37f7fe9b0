-- Saves a graph with its weights, so that none is lost.
local core = require("sgengine.core")
local fields = require("sgengine.util.fields")
local files = require("sgengine.util.files")
local formats = require("sgengine.interfaces.formats")
local runtimes = require("sgengine.interfaces.runtimes")
local sandbox = require("sgengine.util.sandbox")
local weights = require("sgengine.graph.weights")

local saving = {}

---@param graph sg.Graph
---@return string[] names of the inputs that are read as weights, but have none
function saving.missing_weights(graph)
  local names = {}
  for _, input in ipairs(graph.inputs) do
    if not input.tensor and core.is_read_as_weight(input) then names[#names + 1] = input.name end
  end
  return names
end

---@param graph sg.Graph
---@param remedy string
---@return string? fault if saving the graph alone would lose a weight
function saving.loss_fault(graph, remedy)
  local new = not formats.of(graph).holds_weights and core.weight_facts(graph).first_new
  return new and ("the weight '%s' is new or changed, and would be lost; %s"):format(new.name, remedy) or nil
end

---@param graph sg.Graph
---@param path string
---@param settings? { params: string|false? } where its weights go; false discards new ones
function saving.save(graph, path, settings)
  sandbox.check_files("graph:save")
  fields.check_argument("graph:save", "path", path, "string")
  fields.check_settings("graph:save", settings, { params = "string or boolean" })
  local params = settings and settings.params
  if params == nil then fields.check("graph:save", saving.loss_fault(graph, "add { params = FILE }")) end
  local amended = runtimes.of(graph).for_file(graph)
  if not params then return core.save({ amended, path }) end
  fields.check_argument("graph:save", "params", params, "string")
  local format = weights.format_for_file(graph, params --[[@as string]])
  fields.check("graph:save", files.are_same(params, path) and "expected two files" or nil)
  core.save({ amended, path, format.to_params(graph), params })
end

---@param graph sg.Graph
---@return string
function saving.to_string(graph)
  fields.check("graph:to_string", fields.object_fault("its object", graph, "sg.Graph"))
  return core.to_string(runtimes.of(graph).for_file(graph))
end

return saving
