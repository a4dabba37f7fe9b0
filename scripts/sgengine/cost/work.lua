-- How much of a model's work a run has put into subgraphs, and the estimates of its placements and pipelines.
local core = require("sgengine.core")
local failure = require("sgengine.util.failure")
local formats = require("sgengine.interfaces.formats")
local json = require("sgengine.util.json")
local measures = require("sgengine.cost.measures")
local tables = require("sgengine.util.tables")
local terminal = require("sgengine.util.terminal")

---@class sg.core.Work
---@field flops number of the nodes for which they are known
---@field taken number
---@field left table<string, number> by operator
---@field unknown integer how many nodes have none that are known
---@field first_unknown sg.Node?

---@class sg.Work
---@field flops number? nil if no node could be counted
---@field taken number?
---@field left table<string, number>
---@field unknown integer?
---@field note string? on what is not known, and how to cure that

---@class sg.Estimate
---@field name string
---@field seconds number
---@field host_only number? for a placement, as is the next
---@field all_supported number?
---@field lower_bound number? for a pipeline, as are the rest
---@field loads number[]?
---@field memories number[]?
---@field subgraphs string[]?

local work = {}

---@class sg.RunCosts
---@field measures table<lightuserdata, sg.core.Measures>
---@field estimates sg.Estimate[]
---@field work sg.Work?
---@field on_host { graph: sg.Graph, times: (number|false)[] }? as the latest placement has priced the nodes

---@type table<sg.core.Run, sg.RunCosts>
local by_run = setmetatable({}, { __mode = "k" })

---@param run sg.core.Run
---@return table
local function notes_of(run)
  by_run[run] = by_run[run] or { measures = {}, estimates = {} }
  return by_run[run]
end

---@param run sg.core.Run
---@param graph sg.Graph one of the run's own
---@return sg.core.Measures
function work.measures(run, graph)
  local known, key = notes_of(run).measures, core.graph_key(graph)
  known[key] = known[key] or measures.new(graph)
  return known[key]
end

---@param run sg.core.Run
---@return sg.Estimate[] estimates to which a caller may add
function work.estimates(run) return notes_of(run).estimates end

---@param run sg.core.Run
---@param graph sg.Graph
---@param times (number|false)[] by node
function work.note_host_times(run, graph, times) notes_of(run).on_host = { graph = graph, times = times } end

---@param run sg.core.Run with a placement
---@return table<string, number> seconds by the names of nodes
function work.host_times(run)
  local on_host, seconds = notes_of(run).on_host, {}
  for position, node in ipairs(on_host.graph.nodes) do
    seconds[node.name] = on_host.times[position] or nil
  end
  return seconds
end

---@param run sg.core.Run
---@param node sg.Node whose share of the work is not known
---@return string
local function cause_at(run, node)
  local graph, position = core.node_place(node)
  ---@cast graph sg.Graph
  local owner = core.body_owner(graph)
  if owner and owner.op ~= formats.of(graph).branch_op then return ("nothing says how often %s runs"):format(owner) end
  if owner and node.flops then return ("%s has work that is not known"):format(owner) end
  if work.measures(run, graph).traffic[position] then return node.op .. " has no rule for flops" end
  return measures.remedy(run:graph(1))
end

---@param cause string
---@return sg.Work
local function unknown_work(cause) return { left = {}, note = "it is not known; " .. cause } end

---@param run sg.core.Run
---@return sg.Work
local function count(run)
  local counted = core.work(run, function(graph) return work.measures(run, graph) end)
  local cause = counted.first_unknown and cause_at(run, counted.first_unknown)
  if cause and counted.flops == 0 then return unknown_work(cause) end
  local note = cause and ("that of %s is not known; %s"):format(terminal.count(counted.unknown, "node"), cause)
  return { flops = counted.flops, taken = counted.taken, left = counted.left, unknown = counted.unknown, note = note }
end

---A run that needed no shapes does not fail for a mismatch among them.
---@param run sg.core.Run that has ended
---@return sg.Work
function work.of(run)
  local notes, graph = notes_of(run), run:graph(1)
  if notes.work then return notes.work end
  if not measures.may_have_shapes(graph) then return unknown_work(measures.remedy(graph)) end
  local ok, outcome = pcall(count, run)
  if not ok and outcome == "not enough memory" then error(outcome, 0) end
  notes.work = ok and outcome or unknown_work(failure.brief(outcome))
  return notes.work
end

---@param trial sg.core.Run that starts from one of the graphs of `run`
---@param run sg.core.Run
---@return number? flops that the trial has taken; nil if those of the run are not known
function work.taken_in(trial, run)
  if not work.of(run).flops then return nil end
  return core.work(trial, function(graph, step) return work.measures(step == 1 and run or trial, graph) end).taken
end

---@param run sg.core.Run
---@return table facts as the report and `explain --json` have them
function work.facts(run)
  local own = work.of(run)
  local facts = { flops = own.flops, flops_taken = own.taken, flops_unknown = own.note }
  if work.estimates(run)[1] then facts.estimates = work.estimates(run) end
  return facts
end

---Call it before the report is written.
---@param run sg.core.Run
function work.add_to_report(run)
  local facts, members = work.facts(run), {}
  if not measures.may_have_shapes(run:graph(1)) then facts.flops_unknown = nil end
  for position, key in ipairs(tables.sorted_keys(facts)) do
    members[position] = ("%s: %s,\n"):format(json.encode(key), json.encode(facts[key]))
  end
  core.add_to_report(run, table.concat(members))
  if facts.flops then core.measure_subgraphs(run, function(graph) return work.measures(run, graph) end) end
end

return work
