-- The test hooks of MXNet's c_api_test.h. docs/from-mxnet.md describes them.
local core = require("sgengine.core")
local fields = require("sgengine.util.fields")
local jobs = require("sgengine.strategy.job")
local partitioner = require("sgengine.strategy.partitioner")
local results = require("sgengine.api.result")
local tables = require("sgengine.util.tables")
require("sgengine.api.objects")

local testing = {}

---@param caller string
---@param names any
---@return string[] copy
local function check_names(caller, names)
  fields.check(caller, fields.names_fault("the operators", names))
  return tables.append({}, names)
end

---@param caller string
---@param backend any
---@return sg.Partitioner
local function find(caller, backend)
  fields.check_argument(caller, "the backend", backend, "string")
  return partitioner.find(backend) or core.fail(("%s: %s"):format(caller, partitioner.unknown(backend)))
end

---Runs the back end with these operators in place of what it selects, and one input for each edge.
---@param graph sg.Graph
---@param backend string
---@param names string[] unknown ones are ignored
---@return sg.Graph
function testing.build_subgraph_by_op_names(graph, backend, names)
  local caller = "build_subgraph_by_op_names"
  fields.check(caller, fields.object_fault("the graph", graph, "sg.Graph"))
  local job, list = jobs.prepare(find(caller, backend), { form = "functions" }), check_names(caller, names)
  if not list[1] then return graph:copy() end
  for _, step in ipairs(job.steps) do
    if not step.pass then
      partitioner.select_only(step --[[@as sg.Strategy]], list).dedup_inputs = false
    end
  end
  return results.of(graph, job).graph
end

---The list is kept by the back end's name, which need not be known yet.
---@param backend string
---@param names string[]
function testing.set_op_names(backend, names)
  fields.check_argument("set_op_names", "the backend", backend, "string")
  core.set_hook_ops(backend, check_names("set_op_names", names))
end

---@param backend string
function testing.remove_op_names(backend)
  fields.check_argument("remove_op_names", "the backend", backend, "string")
  core.set_hook_ops(backend, nil)
end

---@param found sg.Partitioner
---@param names string[]?
local function set_on_strategies(found, names)
  for _, strategy in ipairs(found.strategies) do
    found.attrs_map[strategy] = found.attrs_map[strategy] or {}
    local list = names and tables.append({}, names)
    found.attrs_map[strategy].op_names = list
    if list then partitioner.hook_lists[list] = true end
  end
end

---Sets `attrs.op_names` on each strategy that the back end has now.
---@param backend string
---@param names string[]
function testing.set_op_names_v2(backend, names)
  set_on_strategies(find("set_op_names_v2", backend), check_names("set_op_names_v2", names))
end

---@param backend string
function testing.remove_op_names_v2(backend) set_on_strategies(find("remove_op_names_v2", backend), nil) end

---@param name string
---@return string?
function testing.get_env(name)
  fields.check_argument("get_env", "the name", name, "string")
  return os.getenv(name)
end

---@param name string
---@param value string? nil unsets it
function testing.set_env(name, value)
  fields.check("set_env", fields.text_fault("the name", name) or value ~= nil and fields.text_fault("the value", value))
  core.set_env(name, value)
end

return testing
