-- Finds which kernels of sg.patterns a strategy should support: each by itself, and those together.
local core = require("sgengine.core")
local inference = require("sgengine.inference")
local shipped = require("sgengine.patterns.shipped")
local tables = require("sgengine.util.tables")
local trials = require("sgengine.explain.trials")

---@param run sg.core.Run
---@param job sg.Job
---@param step integer
---@param names string[]
---@param notes string[]
---@param now sg.Standing
---@return sg.Advice? advice nil if the strategy fails with them, as a review may
local function try(run, job, step, names, notes, now)
  local strategy = job.steps[step] --[[@as sg.Strategy]]
  local kernels = tables.merge({}, strategy.kernels or {})
  for _, name in ipairs(names) do
    -- The strategy may have that name for a pattern of its own.
    kernels[kernels[name] and "sg.patterns." .. name or name] = shipped[name]
  end
  core.progress("trying " .. table.concat(names, ", "))
  local ok, outcome = pcall(trials.run, run, job, step, { kernels = kernels })
  if not ok then return table.insert(notes, trials.note(table.concat(names, " and "), outcome)) end
  return trials.advice(now, outcome, { strategy = strategy.name, ops = {}, kernels = names })
end

---A trial costs far more than a search, and most models have few of the kernels.
---@param graph sg.Graph
---@return table<string, table<string, true>> matched_ops by kernel, without those in bodies
local function worth_trying(graph)
  local matched_ops = {}
  for _, name in ipairs(tables.sorted_keys(shipped)) do
    local matches, ops = inference.unless_mismatched(graph.match, graph, shipped[name]) or {}, {}
    for _, match in ipairs(matches) do
      tables.merge(ops, tables.set(tables.map(match.nodes, function(node) return node.op end)))
    end
    matched_ops[name] = (matches[1] or core.has_bodies(graph)) and ops or nil
  end
  return matched_ops
end

---@param run sg.core.Run
---@param job sg.Job
---@param step integer of a strategy with supported_ops
---@param notes string[] gets words on each trial that fails
---@param now sg.Standing
---@return sg.Advice[] ranked
return function(run, job, step, notes, now)
  local ranked, adding = {}, {}
  if not next(run:unsupported(step)) then return ranked end
  local matched_ops = worth_trying(run:graph(step))
  for _, name in ipairs(tables.sorted_keys(matched_ops)) do
    local advice = try(run, job, step, { name }, notes, now)
    if advice and advice.nodes > now.nodes then adding[#adding + 1] = name end
    if advice and trials.helps(now, advice) then ranked[#ranked + 1] = advice end
  end
  table.sort(ranked, function(a, b) return a.gain > b.gain or a.gain == b.gain and a.kernels[1] < b.kernels[1] end)
  local together = adding[2] and try(run, job, step, adding, notes, now)
  if together and trials.helps(now, together) and together.gain > (ranked[1] and ranked[1].gain or 0) then
    table.insert(ranked, 1, together)
  end
  for _, advice in ipairs(ranked) do
    advice.matched_ops = {}
    for _, name in ipairs(advice.kernels) do
      tables.merge(advice.matched_ops, matched_ops[name])
    end
  end
  return ranked
end
