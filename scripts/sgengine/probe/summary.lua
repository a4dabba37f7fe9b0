-- What `probe` says when it is done.
local Probed = require("sgengine.findings")
local tables = require("sgengine.util.tables")
local terminal = require("sgengine.util.terminal")

local summary = {}

local MOST_ROWS = 12

---@param probed sg.Probed
---@param partition sg.probe.Partition
---@param steps sg.Step[]
---@return table<sg.Finding, integer> counts of the nodes that each leaves out
---@return boolean host_too
local function count_left_out(probed, partition, steps)
  local counts, host_too = {}, false
  for _, step in ipairs(steps) do
    for _, finding in pairs(step.pass and {} or probed:left_out(partition.flat, step --[[@as sg.Strategy]])) do
      counts[finding], host_too = (counts[finding] or 0) + 1, host_too or finding.host_too or false
    end
  end
  return counts, host_too
end

---@param findings sg.Finding[]
---@param counts table<sg.Finding, integer>
---@return string[]
local function finding_lines(findings, counts)
  local rows = {}
  for _, finding in ipairs(tables.filter(findings, function(each) return counts[each] end)) do
    local note = ("at '%s', %s"):format(finding.nodes[1].name, terminal.shortened(Probed.reason(finding)))
    if finding.strategy then note = ("in '%s' %s"):format(finding.strategy, note) end
    rows[#rows + 1] = { count = counts[finding], name = finding.nodes[1].op, note = note }
  end
  local lines = terminal.columns(table.move(rows, 1, math.min(#rows, MOST_ROWS), 1, {}))
  if #rows > MOST_ROWS then lines[#lines + 1] = "  and " .. terminal.count(#rows - MOST_ROWS, "more finding") end
  return lines
end

---@param model sg.probe.Model
---@param partition sg.probe.Partition
---@return string[]
local function limits_of(model, partition)
  local lines, unjudged, trials = {}, {}, model.trials
  for _, piece in ipairs(partition.pieces) do
    local verdict = model.verdicts[piece:whole().key]
    unjudged[#unjudged + 1], trials = verdict.is_unjudged and piece.place.name or nil, verdict.trials
  end
  if unjudged[1] then
    local words = "Rounding decides too much of what %s gives, so wrong numbers could hide there."
    lines[1] = words:format(terminal.list(unjudged, 3))
  end
  if trials ~= model.trials then
    lines[#lines + 1] =
    "Each piece got only the first set of inputs; --trials 7 gives it each kind that verify makes up."
  end
  if partition.inner_count > 0 then
    local words = "The device did not get %s in control flow; recurse = false leaves those nodes on the host."
    lines[#lines + 1] = words:format(terminal.count(partition.inner_count, "subgraph"))
  end
  return lines
end

---@param model sg.probe.Model
---@param partition sg.probe.Partition
---@param job sg.Job
---@return sg.Line[]
function summary.of_model(model, partition, job)
  local probed, tally, count = assert(job.probed), partition.run:tally(), #partition.pieces
  probed:look_at(model.graph)
  local working = terminal.count(count, "piece") .. (count == 1 and " works" or " work")
  local operators = terminal.count(tally.operators, "operator node")
  local headline = ("%s: %s, with %d of %s"):format(model.path, working, tally.taken, operators)
  local counts, host_too = count_left_out(probed, partition, job.steps)
  ---@type sg.Line[]
  local lines = tables.append({ { headline, style = "heading" } }, finding_lines(probed.content.findings, counts))
  if host_too then
    lines[#lines + 1] =
    "With its optimizations, the host gets some of those numbers wrong too. Leaving these nodes out cures nothing."
  end
  return tables.append(lines, tables.append(limits_of(model, partition), model.notes or {}))
end

---@param times sg.DeviceTimes
---@return string
function summary.of_times(times)
  local total = 0
  for _, seconds in pairs(times.seconds) do
    total = total + seconds
  end
  return ("%s%s: a launch takes %s, the nodes %s more, and the link moves %s in a second"):format(times.file,
    times.strategy and (", '%s'"):format(times.strategy) or "", terminal.time(times.launch), terminal.time(total),
    terminal.size(times.link))
end

return summary
