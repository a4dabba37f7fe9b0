-- Finds the partitioner that a user means, and runs its strategies and passes in turn.
local core = require("sgengine.core")
local formats = require("sgengine.formats")
local json = require("sgengine.util.json")
local loader = require("sgengine.strategy.loader")
local options = require("sgengine.strategy.options")
local partitioner = require("sgengine.strategy.partitioner")
local run_strategy = require("sgengine.strategy.run_strategy")
local sandbox = require("sgengine.util.sandbox")
local spelling = require("sgengine.util.spelling")
local tables = require("sgengine.util.tables")

-- The backend of this name turns partitioning off.
local jobs = { NO_BACKEND = "NONE" }

---How a result holds its subgraphs: as nodes with bodies, by default, or as labels on a flat graph.
---@alias sg.Form "functions"|"labels"

---@class sg.PartitionSettings
---@field options? table<string, any>
---@field backend? string which partitioner of a file that makes several
---@field form? sg.Form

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

---@param offered table<string, sg.Partitioner>
---@param backend string
---@return sg.Partitioner?, string? fault
local function pick(offered, backend)
  if offered[backend] then return offered[backend] end
  return nil, ("no partitioner is called '%s'; %s"):format(backend, spelling.advice(backend, offered))
end

---@param value table
---@param backend string?
---@param others table<string, sg.Partitioner>
---@return sg.Partitioner?, string? fault
local function from_table(value, backend, others)
  local found, fault = partitioner.from(value)
  if not (found and backend) then return found, fault end
  return pick(tables.merge({ [found.name] = found }, others), backend)
end

---@param path string
---@param backend string?
---@return sg.Partitioner?, string? fault
local function from_file(path, backend)
  local file = loader.load(path)
  if type(file.value) == "table" then return from_table(file.value, backend, file.partitioners) end
  local names = tables.sorted_keys(file.partitioners)
  if file.value ~= nil or #names == 0 then
    return nil, "expected the file to return a partitioner or a table of fields, got " .. type(file.value)
  end
  if backend or #names == 1 then return pick(file.partitioners, backend or names[1]) end
  return nil, "the file makes several partitioners; choose a backend from " .. table.concat(names, ", ")
end

---@param strategy string|table
---@param backend string?
---@param is_from_command boolean?
---@return sg.Partitioner?, string? fault
local function find(strategy, backend, is_from_command)
  if type(strategy) == "table" then return from_table(strategy, backend, {}) end
  local registered = partitioner.find(strategy)
  if registered then return from_table(registered, backend, {}) end
  if formats.is_model_path(strategy) then
    return nil, "expected a strategy in Lua, not a graph; the strategy comes first"
  end
  if strategy:find("[./]") or core.real_path(strategy) then
    if not is_from_command then sandbox.check_files("sg.partition") end
    return from_file(strategy, backend)
  end
  local nearest = spelling.nearest(strategy, partitioner.names())
  return nil, "no such file or partitioner" .. (nearest and ("; did you mean '%s'?"):format(nearest) or "")
end

---Raises for any fault that can be seen without a graph.
---@param strategy string|table
---@param backend string?
---@param given_options table<string, any>?
---@param is_from_command boolean? whether the user typed `strategy`, so that --restricted may read it
---@return sg.Job
function jobs.prepare(strategy, backend, given_options, is_from_command)
  local place = type(strategy) == "string" and strategy .. ": " or ""
  if backend == jobs.NO_BACKEND then return { name = "subgraph", steps = {}, options = {} } end
  local found, fault = find(strategy, backend, is_from_command)
  if not found then error(place .. fault, 0) end
  local steps, defaults = partitioner.unpack(found)
  if not steps then error(place .. defaults, 0) end
  ---@cast defaults table?
  return { name = found.name, steps = steps, options = options.resolve(defaults, given_options or {}) }
end

---@param run sg.core.Run
---@param steps sg.Step[]
---@param given_options table
---@return string[] warnings
function jobs.run_steps(run, steps, given_options)
  local warnings = {}
  for _, step in ipairs(steps) do
    local run_step = step.pass and require("sgengine.strategy.run_pass") or run_strategy
    tables.append(warnings, run_step(run, step --[[@as any]], given_options))
  end
  return warnings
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

---@param graph sg.Graph
---@param job sg.Job
local function check_labels(graph, job)
  local format = formats.of(graph)
  if not format.has_metadata then
    error(("the form 'labels' needs nodes with metadata, which an %s file does not have"):format(format.title), 0)
  end
  for _, step in ipairs(job.steps) do
    if not step.pass and step.name == "host" then
      error("the form 'labels' keeps the name 'host' for the nodes that are left out; rename that strategy", 0)
    end
  end
end

---@param graph sg.Graph
---@param job sg.Job
---@param form sg.Form?
---@return sg.Result
---@return sg.core.Run run from which the command takes the summary and the report
function jobs.run(graph, job, form)
  if form == "labels" then check_labels(graph, job) end
  local run = core.new_run(graph, job.name)
  local warnings = jobs.run_steps(run, job.steps, job.options)
  local final
  if form == "labels" then
    final = run:labelled()
  else
    final = job.steps[1] and run:graph() or graph:copy()
    warnings[#warnings + 1] = formats.of(graph).count_warning(run:subgraph_count())
  end
  local result = { graph = final, warnings = warnings, report = function() return json.decode(run:report()) end }
  function result.explain(_, query) return explain(run, query) end
  -- There may be a great many subgraphs, so their objects are made only for a caller who looks.
  local function list_subgraphs(_, key)
    if key ~= "subgraphs" then return nil end
    result.subgraphs = run:subgraphs()
    return result.subgraphs
  end
  return setmetatable(result, { __index = list_subgraphs }), run
end

return jobs
