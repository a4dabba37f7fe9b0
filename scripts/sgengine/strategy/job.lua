-- A job is the passes and strategies that a user has asked for, with their options. This runs them in turn.
local fields = require("sgengine.util.fields")
local find = require("sgengine.strategy.find")
local options = require("sgengine.strategy.options")
local partitioner = require("sgengine.strategy.partitioner")
local run_strategy = require("sgengine.strategy.run_strategy")
local tables = require("sgengine.util.tables")

-- The backend of this name turns partitioning off.
local jobs = { NO_BACKEND = "NONE" }

---How a saved result holds its subgraphs: as nodes with bodies, or as labels on a flat graph.
---@alias sg.Form "functions"|"labels"

---@class sg.PartitionSettings
---@field options? table<string, any>
---@field backend? string which partitioner of a file that makes several
---@field form? sg.Form
---@field passes? (string|sg.Pass|sg.Partitioner)[] they run before the strategy
---@field probed? string a file of `probe`
---@field host? boolean the host's nodes are to be pieces too

---All that a run needs but the graph.
---@class sg.Job
---@field name string
---@field steps sg.Step[]
---@field options table<string, any>
---@field probed sg.Probed?

---@param given any a function, a partitioner, its name, or a file that returns either
---@param position integer
---@param is_from_command boolean?
---@return sg.Step[] steps
---@return table<string, any>? defaults of its options
local function unpack_passes(given, position, is_from_command)
  if type(given) == "function" then return { { name = "pass_" .. position, pass = given } } end
  local place = type(given) == "string" and given or "pass " .. position
  fields.check(place, fields.type_fault("it", given, "string or table"))
  local found, fault = find(given, nil, is_from_command, true)
  if not found then error(("%s: %s"):format(place, fault), 0) end
  if found.strategies[1] then
    error(("%s: expected only passes, got the strategy '%s'"):format(place, found.strategies[1]), 0)
  end
  local steps, defaults = partitioner.unpack(found)
  if not steps then error(("%s: %s"):format(place, defaults), 0) end
  return steps, defaults --[[@as table?]]
end

---A pass that declares options gets those, and the strategy need not know them.
---@param settings sg.PartitionSettings
---@param strategy_defaults table<string, any>?
---@param is_from_command boolean?
---@return sg.Step[] steps
---@return table<string, any> options that are left for the strategy
local function prepare_passes(settings, strategy_defaults, is_from_command)
  local all, given = {}, settings.options or {}
  local left = tables.merge({}, given)
  for position, pass in ipairs(settings.passes or {}) do
    local steps, defaults = unpack_passes(pass, position, is_from_command)
    local own = {}
    for key in pairs(defaults or {}) do
      own[key] = given[key]
      if strategy_defaults and strategy_defaults[key] == nil then left[key] = nil end
    end
    for _, step in ipairs(steps) do
      all[#all + 1] = tables.merge(step, { options = defaults and options.resolve(defaults, own) })
    end
  end
  return all, left
end

---@param form any
---@return string? fault
function jobs.form_fault(form)
  if form == nil or form == "functions" or form == "labels" then return nil end
  return ("expected the form 'functions' or 'labels', got '%s'"):format(form)
end

---@param steps sg.Step[]
---@param form sg.Form?
local function give_form(steps, form)
  for _, step in ipairs(steps) do
    if form == "labels" and step.share_functions then
      error(("strategy '%s': share_functions needs functions, which --form labels does not make"):format(step.name), 0)
    end
    if form == "labels" and step.compile then
      error(("strategy '%s': compile replaces each subgraph, which --form labels keeps flat"):format(step.name), 0)
    end
    step.form = form or step.form
  end
end

---@param job sg.Job
---@param probed sg.Probed
function jobs.give_findings(job, probed)
  job.probed = probed
  for _, step in ipairs(job.steps) do
    step.probed = probed
  end
end

---Raises for any fault that can be seen without a graph.
---@param strategy string|table|nil nil runs only the passes
---@param settings? sg.PartitionSettings
---@param is_from_command boolean? whether the user typed the names, so that --restricted may read those files
---@return sg.Job
function jobs.prepare(strategy, settings, is_from_command)
  settings = settings or {}
  local place = type(strategy) == "string" and strategy .. ": " or ""
  if not strategy or settings.backend == jobs.NO_BACKEND then
    return { name = "subgraph", steps = (prepare_passes(settings, nil, is_from_command)), options = {} }
  end
  local found, fault = find(strategy, settings.backend, is_from_command)
  if not found then error(place .. fault, 0) end
  local steps, defaults = partitioner.unpack(found)
  if not steps then error(place .. defaults, 0) end
  ---@cast defaults table?
  give_form(steps, settings.form)
  for _, step in ipairs(steps) do
    step.keeps_host_whole = settings.host
  end
  local passes, given = prepare_passes(settings, defaults, is_from_command)
  local job = { name = found.name, steps = tables.append(passes, steps), options = options.resolve(defaults, given) }
  if settings.probed then jobs.give_findings(job, require("sgengine.findings").new(settings.probed)) end
  return job
end

---@param run sg.core.Run
---@param job sg.Job
---@return sg.Graph graph that the first strategy was given, or else the result
function jobs.partitioned_graph(run, job)
  for position, step in ipairs(job.steps) do
    if not step.pass then return run:graph(position) end
  end
  return run:graph()
end

---@param step sg.Step
---@return fun(run: sg.core.Run, step: any, options: table): string[]
local function runner_of(step)
  if step.pass then return (require("sgengine.strategy.run_pass")) end
  if step.placement then return (require("sgengine.strategy.run_placement")) end
  return step.pipeline and require("sgengine.strategy.run_pipeline") or run_strategy
end

---@param run sg.core.Run
---@param steps sg.Step[]
---@param given_options table
---@return string[] warnings
function jobs.run_steps(run, steps, given_options)
  local warnings = {}
  for _, step in ipairs(steps) do
    tables.append(warnings, (runner_of(step)(run, step, step.options or given_options)))
  end
  return warnings
end

return jobs
