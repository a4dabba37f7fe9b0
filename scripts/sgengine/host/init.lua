-- Runs a strategy for a program that has sgengine inside. bindings/host calls `serve`.
local core = require("sgengine.core")
local failure = require("sgengine.util.failure")
local fields = require("sgengine.util.fields")
local formats = require("sgengine.interfaces.formats")
local jobs = require("sgengine.strategy.job")
local load_settings = require("sgengine.graph.load_settings")
local results = require("sgengine.api.result")
local tables = require("sgengine.util.tables")
local terminal = require("sgengine.util.terminal")
local weights = require("sgengine.graph.weights")
local work = require("sgengine.cost.work")
require("sgengine.api.objects")

local host = {}

local MOST_BYTES = 1000

---@class sg.HostInput
---@field shape sg.Shape
---@field dtype string?
---@field tensor sg.Tensor?
---@field is_aux boolean

---@class sg.HostSettings: sg.PartitionSettings
---@field dims? table<string, integer>
---@field inputs? table<string, sg.HostInput>

---@class sg.HostOutcome
---@field graph string
---@field report string?
---@field warnings string[]
---@field weights { name: string, tensor: sg.Tensor, is_aux: boolean }[]

---@param form string?
---@return sg.Form?
function host.checked_form(form)
  fields.raise(jobs.form_fault(form))
  return form
end

---@param graph sg.Graph that has just been read
---@param inputs table<string, sg.HostInput>
---@param dims table<string, integer>?
function host.give_inputs(graph, inputs, dims)
  local settings, args, aux = { shapes = {}, dtypes = {}, dims = dims }, {}, {}
  for name, input in pairs(inputs) do
    if input.tensor then
      (input.is_aux and aux or args)[name] = input.tensor
    else
      settings.shapes[name], settings.dtypes[name] = input.shape, input.dtype
    end
  end
  load_settings(graph, settings)
  local stranger = select(2, weights.set_params(graph, args, aux))[1]
  if stranger then
    local advice = weights.input_advice(graph, stranger)
    error(("a weight is given for '%s', which is no input of the graph; %s"):format(stranger, advice), 0)
  end
end

---@param graph sg.Graph
---@param job sg.Job
---@return sg.Result
---@return sg.core.Run
function host.partition(graph, job)
  local result, run = results.of(graph, job)
  results.compile(result, run, job)
  return result, run
end

---@param result sg.Result
---@return sg.HostOutcome
function host.outcome_of(result)
  local outcome = { graph = result.graph:to_string(), warnings = result.warnings, weights = {} }
  if formats.of(result.graph).holds_weights then return outcome end
  for _, input in ipairs(result.graph.inputs) do
    local tensor, is_new = core.weight(input)
    if is_new then table.insert(outcome.weights, { name = input.name, tensor = tensor, is_aux = input.is_aux }) end
  end
  return outcome
end

---@param settings sg.HostSettings
---@param strategy string
---@param text string
---@return sg.HostOutcome
local function run_plainly(settings, strategy, text)
  -- The strategy's file may register operators, which the graph must be read with.
  local job = jobs.prepare(strategy, settings)
  local graph = core.parse_graph(text)
  host.give_inputs(graph, settings.inputs or {}, settings.dims)
  local result, run = host.partition(graph, job)
  work.add_to_report(run)
  return tables.merge(host.outcome_of(result), { report = run:report() })
end

---The host may decode it, so it is valid UTF-8, and short enough that sg_error does not cut a character in two.
---@param raised any
---@return string
local function message_of(raised)
  local message = failure.message(raised)
  if not utf8.len(message) then message = message:gsub("[^\n]+", terminal.visible) end
  return #message > MOST_BYTES and message:sub(1, utf8.offset(message, 0, MOST_BYTES) - 1) .. "..." or message
end

---Every error becomes a message, whatever a strategy has raised.
---@param module string? that takes the place of `run_plainly`
---@param ... any
---@return sg.HostOutcome|string outcome or a message
---@return boolean? is_in_lua whether that has a file and a line
function host.serve(module, ...)
  local ok, outcome = pcall(module and require(module) or run_plainly, ...)
  -- Lua does not see the memory of graphs and tensors, so it would collect them too late.
  collectgarbage()
  if ok then return outcome end
  local message = message_of(outcome)
  return message, message:find("^[^\n:]*:%d+: ") ~= nil
end

return host
