-- A job is the passes and strategies that a user has asked for, with their options. This runs them in turn.
local core = require("sgengine.core")
local fields = require("sgengine.util.fields")
local find = require("sgengine.strategy.find")
local formats = require("sgengine.formats")
local json = require("sgengine.util.json")
local options = require("sgengine.strategy.options")
local partitioner = require("sgengine.strategy.partitioner")
local run_strategy = require("sgengine.strategy.run_strategy")
local slips = require("sgengine.strategy.slips")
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

---@class sg.Result
---@field graph sg.Graph
---@field subgraphs sg.Subgraph[]
---@field warnings string[]
---@field explain fun(self: sg.Result, node: sg.Node|string|integer): string by a name, a glob or an id too
---@field report fun(self: sg.Result): table

---All that a run needs but the graph.
---@class sg.Job
---@field name string
---@field steps sg.Step[]
---@field options table<string, any>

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
  local passes, given = prepare_passes(settings, defaults, is_from_command)
  return { name = found.name, steps = tables.append(passes, steps), options = options.resolve(defaults, given) }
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

---@param graph sg.Graph
---@param job sg.Job
---@return string? warning
local function hidden_members_warning(graph, job)
  for _, step in ipairs(job.steps) do
    if step.pass and core.has_subgraphs_from_labels(graph) then
      local warning = "pass '%s' sees each labelled subgraph as one node; to let it see the nodes inside, "
      return warning:format(step.name) .. "run 'sgengine inline' on the model first"
    end
  end
  return nil
end

---What draws a warning often ends in an error a little later, and then it is the best hint.
---@param run sg.core.Run
---@param job sg.Job
---@return string[] warnings
local function run_watched(run, job)
  local warnings = { hidden_members_warning(run:graph(), job) }
  local noticed <close> = slips.watch()
  local ok, outcome = pcall(jobs.run_steps, run, job.steps, job.options)
  tables.append(warnings, noticed:warnings())
  if ok then return tables.append(warnings, outcome) end
  for _, warning in ipairs(type(outcome) == "string" and warnings or {}) do
    outcome = outcome .. "\nhint: " .. warning
  end
  error(outcome, 0)
end

---@param run sg.core.Run
---@param query any
---@return string
local function explain(run, query)
  local is_query = type(query) == "string" or math.type(query) == "integer" or getmetatable(query) == "sg.Node"
  if not is_query then core.fail("result:explain: expected a node, its name or its id, got " .. type(query)) end
  local words, lines = require("sgengine.explain.node"), {}
  for _, node in ipairs(require("sgengine.explain.lookup").nodes(run, query)) do
    tables.append(lines, words.lines(words.facts(run, node)))
  end
  return require("sgengine.util.terminal").render(lines):sub(1, -2)
end

---@param run sg.core.Run
---@return string? warning
local function replaced_labels_warning(run)
  local count, node, label = run:replaced_labels()
  if count == 0 then return nil end
  local warning = "saving replaces the layer_ann of %s in subgraphs, such as '%s' on '%s'"
  return warning:format(require("sgengine.util.terminal").count(count, "node"), label, node)
end

---@param graph sg.Graph
---@param job sg.Job
---@return sg.Result
---@return sg.core.Run run from which the command takes the summary and the report
function jobs.run(graph, job)
  local run = core.new_run(graph, job.name)
  local warnings = tables.append({ core.take_warning(graph) }, run_watched(run, job))
  if core.has_recorded_shapes(graph) then
    tables.append(warnings, require("sgengine.explain.lost_shapes").warnings(jobs.partitioned_graph(run, job)))
  end
  warnings[#warnings + 1] = formats.of(graph).calls_warning(run:call_count())
  warnings[#warnings + 1] = replaced_labels_warning(run)
  local result = { graph = job.steps[1] and run:graph() or graph:copy(), warnings = warnings }
  function result.report()
    require("sgengine.cost.work").add_to_report(run)
    return json.decode(run:report())
  end

  function result.explain(_, query) return explain(run, query) end

  -- There may be a great many subgraphs, so their objects are made only for a caller who looks.
  local function list_subgraphs(_, key)
    if key ~= "subgraphs" then return nil end
    result.subgraphs = run:subgraphs()
    return result.subgraphs
  end
  return setmetatable(result, { __index = list_subgraphs }), run
end

---The last step for a caller who wants the model, and not only to know about it.
---@param result sg.Result
---@param run sg.core.Run
---@param job sg.Job
function jobs.compile(result, run, job)
  for _, step in ipairs(job.steps) do
    if step.compile then
      result.graph = require("sgengine.strategy.compile")(run, job)
      return
    end
  end
end

return jobs
