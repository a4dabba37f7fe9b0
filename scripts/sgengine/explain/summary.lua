-- What `sgengine run` says when it is done.
local costs = require("sgengine.explain.costs")
local runtimes = require("sgengine.interfaces.runtimes")
local tables = require("sgengine.util.tables")
local terminal = require("sgengine.util.terminal")
local work = require("sgengine.cost.work")

-- With the headline, the heading and the line that counts the rest, that makes a dozen.
local MOST_ROWS_AND_NOTES = 9
local MOST_COPIES = 8
local MOST_NOT_COMPILED = 3

local summary = {}

---@class sg.Summary: sg.core.Tally, sg.core.Traffic

---@param run sg.core.Run
---@return table facts an sg.Summary, with the commonest refusals first
function summary.facts(run)
  local facts = tables.merge(run:tally(), run:traffic())
  local function key_of(row) return row.op .. "\0" .. row.reason .. (row.detail and ": " .. row.detail or "") end
  table.sort(
    facts.left_out,
    function(a, b) return a.count > b.count or a.count == b.count and key_of(a) < key_of(b) end
  )
  return facts
end

---@param facts sg.Summary
---@return sg.Line
function summary.headline(facts)
  -- Rounded down, so that 100% means all.
  local percent = facts.operators > 0 and math.floor(facts.taken * 100 / facts.operators) or 0
  local subgraphs, nodes = terminal.count(facts.subgraphs, "subgraph"), terminal.count(facts.operators, "operator node")
  local idle = facts.without_data > 0 and ("; %s without data"):format(terminal.count(facts.without_data, "subgraph"))
    or ""
  return { ("%s, holding %d of %s (%d%%)%s"):format(subgraphs, facts.taken, nodes, percent, idle), style = "heading" }
end

---@param run sg.core.Run
---@param tally sg.core.Tally
---@return string[] lines on the work, unless only passes have run, and on any estimates
function summary.costs(run, tally)
  if tally.taken == 0 and not tally.left_out[1] then return {} end
  return tables.append({ costs.work_line(work.of(run)) }, costs.estimate_lines(work.estimates(run)))
end

---@param subgraph sg.Subgraph
---@return string
local function describe(subgraph)
  local nodes = subgraph.nodes
  return ("  %s (%s): %s, %s, %s; %s"):format(
    subgraph.name,
    subgraph.strategy,
    terminal.count(#nodes, "node"),
    terminal.count(#subgraph.inputs, "input"),
    terminal.count(#subgraph.outputs, "output"),
    #nodes == 1 and nodes[1].name or nodes[1].name .. " to " .. nodes[#nodes].name
  )
end

---@param facts sg.Summary
---@param most number
---@param flag string that lists them all
---@return sg.Line[]
function summary.left_out(facts, most, flag)
  local rows, rest = {}, 0
  for position, row in ipairs(facts.left_out) do
    local note = row.reason .. (row.detail and ": " .. row.detail or "")
    if most < math.huge then note = terminal.shortened(note) end
    rows[position] = position <= most and { count = row.count, name = row.op, note = note } or nil
    rest = rest + (position > most and row.count or 0)
  end
  ---@type sg.Line[]
  local lines = tables.append({ rows[1] and { "Left out:", style = "heading" } }, terminal.columns(rows))
  if rest > 0 then lines[#lines + 1] = ("  and %s; %s lists them"):format(terminal.count(rest, "more node"), flag) end
  return lines
end

---@param tally sg.core.Tally
---@return string?
local function note_on_passes(tally)
  if tally.added + tally.removed == 0 then return nil end
  return ("Passes removed %s and added %d."):format(terminal.count(tally.removed, "operator node"), tally.added)
end

---@param subgraph sg.Subgraph
---@return string?
local function why_not_compiled(subgraph)
  local reason = subgraph.not_compiled
  if reason == "" then return subgraph.name end
  -- A compiler may give a whole log, which the report has.
  return reason and ("%s (%s)"):format(subgraph.name, reason:match("^%s*([^\n]*)"))
end

---@param run sg.core.Run
---@param job sg.Job
---@param verbose boolean?
---@return string?
function summary.note_on_compiling(run, job, verbose)
  local compiles, kept = false, {}
  for _, step in ipairs(job.steps) do
    compiles = compiles or step.compile ~= nil
  end
  -- There may be a great many subgraphs, whose objects take time to make.
  for _, subgraph in ipairs(compiles and run:subgraphs() or {}) do
    kept[#kept + 1] = why_not_compiled(subgraph)
  end
  return kept[1] and ("Not compiled: %s."):format(terminal.list(kept, verbose and #kept or MOST_NOT_COMPILED))
end

---@param copies string[] the files that the command has written without being given their names
---@param verbose boolean?
---@return string?
function summary.note_on_copies(copies, verbose)
  return copies[1] and ("Copied external data to %s."):format(terminal.list(copies, verbose and #copies or MOST_COPIES))
end

---@param run sg.core.Run
---@param verbose boolean?
---@param more_notes string[]
---@return sg.Line[]
function summary.lines(run, verbose, more_notes)
  local facts, graph = summary.facts(run), run:graph()
  local lines = tables.append({ summary.headline(facts) }, summary.costs(run, facts))
  local rows = MOST_ROWS_AND_NOTES + 1 - #lines
  if verbose then tables.append(lines, tables.map(run:subgraphs(true), describe)) end
  local notes = tables.append(tables.append({ note_on_passes(facts) }, runtimes.of(graph).notes_on(graph)), more_notes)
  tables.append(lines, summary.left_out(facts, verbose and math.huge or rows - #notes, "-v"))
  return tables.append(lines, notes)
end

return summary
