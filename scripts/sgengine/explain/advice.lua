-- Finds which operators a strategy should support next, by partitioning again with each set of them.
local core = require("sgengine.core")
local gaps = require("sgengine.explain.gaps")
local kernel_advice = require("sgengine.explain.kernel_advice")
local refusal_advice = require("sgengine.explain.refusal_advice")
local tables = require("sgengine.util.tables")
local trials = require("sgengine.explain.trials")
local work = require("sgengine.cost.work")

local advice = {}

local MOST_OPS = 3

-- A set is no news if its parts, each by itself, gain this share of what it does.
local NEARLY_ALL = 0.97

-- Beyond single operators, sets are tried until this many nodes have been partitioned, or so many times.
local WORK, LEAST_TRIALS, MOST_TRIALS = 1500000, 24, 400

---@class sg.Advice: sg.core.Traffic
---@field strategy string
---@field ops string[]
---@field kernels string[]? of sg.patterns, in place of operators
---@field matched_ops table<string, true>? the operators in their matches
---@field fault sg.Fault? of the device, at the one operator, which is to be mended
---@field reasons string[]?
---@field gain number
---@field more_nodes integer?
---@field more_flops number? nil if the work is not known

---The trials of one strategy.
---@class sg.Adviser
---@field run sg.core.Run
---@field job sg.Job
---@field step integer
---@field now sg.Standing
---@field tried table<string, sg.Advice|false> by the names of the operators
---@field found sg.Advice[]
---@field notes string[]
---@field trials_left number
local Adviser = {}
Adviser.__index = Adviser

---@param ops string[]
---@return sg.core.Traffic
function Adviser:partition(ops) return trials.run(self.run, self.job, self.step, { also_supports = ops }) end

---@param ops string[] sorted
---@return sg.Advice|false outcome false if the strategy failed
function Adviser:try(ops)
  local key = table.concat(ops, "\0")
  if self.tried[key] ~= nil then return self.tried[key] end
  if #ops > 1 then self.trials_left = self.trials_left - 1 end
  core.progress("trying " .. table.concat(ops, ", "):gsub("[^ -~]", "?"))
  local ok, outcome = pcall(self.partition, self, ops)
  self.tried[key] = false
  if ok then
    self.tried[key] = trials.advice(self.now, outcome, { ops = ops, strategy = self.job.steps[self.step].name })
    table.insert(self.found, self.tried[key])
  elseif #ops == 1 then
    self.notes[#self.notes + 1] = trials.note(ops[1], outcome)
  end
  return self.tried[key]
end

---Callbacks that remember an earlier run would break every promise. This trial also tells the work that is taken now.
---@return boolean
function Adviser:is_repeatable()
  local ok, again = pcall(self.partition, self, {})
  self.now.flops_taken = ok and again.flops_taken or nil
  return ok and again.nodes == self.now.nodes and trials.burden(again) == trials.burden(self.now)
end

---@param a sg.Advice
---@param b sg.Advice
---@return boolean
local function is_better(a, b)
  if a.gain ~= b.gain then return a.gain > b.gain end
  if #a.ops ~= #b.ops then return #a.ops < #b.ops end
  if a.nodes ~= b.nodes then return a.nodes > b.nodes end
  return a.strategy .. table.concat(a.ops, " ") < b.strategy .. table.concat(b.ops, " ")
end

---@param a sg.Advice
---@param b sg.Advice
---@return boolean
local function moves_more(a, b)
  if a.more_flops ~= b.more_flops then return (a.more_flops or 0) > (b.more_flops or 0) end
  return is_better(a, b)
end

---@param base sg.Advice
---@param ranked sg.Advice[]
function Adviser:add_each_operator(base, ranked)
  for _, single in ipairs(ranked) do
    if self.trials_left <= 0 then return end
    local ops = #single.ops == 1 and tables.sorted_keys(tables.set(tables.append({ single.ops[1] }, base.ops)))
    if ops and #ops > #base.ops then self:try(ops) end
  end
end

---Adds each operator to each of the best sets so far, while trials last.
---@param size integer of those sets
function Adviser:extend(size)
  local ranked = tables.append({}, self.found)
  table.sort(ranked, is_better)
  for _, base in ipairs(ranked) do
    if #base.ops == size then self:add_each_operator(base, ranked) end
  end
end

---@param counts table<string, integer> the operators that the strategy does not support
function Adviser:search(counts)
  for _, op in ipairs(tables.sorted_keys(counts)) do
    if not self:try({ op }) then counts[op] = nil end
  end
  local spare = self.trials_left / 3
  for _, ops in ipairs(gaps.sets(self.run:graph(self.step + 1), counts, MOST_OPS)) do
    if self.trials_left > spare then self:try(ops) end
  end
  local left = self.trials_left
  self.trials_left = left * 2 / 3
  self:extend(1)
  self.trials_left = self.trials_left + left / 3
  self:extend(2)
end

---A set is worth telling of only if its parts, each by itself, do not add up to nearly as much.
---@param entry sg.Advice
---@return boolean
function Adviser:is_news(entry)
  if #entry.ops == 1 then return true end
  for position, op in ipairs(entry.ops) do
    local others = tables.append({}, entry.ops)
    table.remove(others, position)
    local alone, rest = self.tried[op], self:try(others)
    if math.max(0, alone and alone.gain or 0) + math.max(0, rest and rest.gain or 0) >= entry.gain * NEARLY_ALL then
      return false
    end
  end
  return true
end

---@param most integer
---@return sg.Advice[]
function Adviser:best(most)
  local ranked, best = tables.append({}, self.found), {}
  table.sort(ranked, moves_more)
  local checks_left = 2 * most -- Each may take further trials.
  for _, entry in ipairs(ranked) do
    -- The last place is kept for a single operator, which is the least work.
    local helps = trials.helps(self.now, entry) and (#entry.ops == 1 or #best < most - 1)
    if #entry.ops > 2 then checks_left = checks_left - 1 end
    if helps and #best < most and (#entry.ops <= 2 or checks_left >= 0) and self:is_news(entry) then
      best[#best + 1] = entry
    end
  end
  return best
end

---@param strategy sg.Step
---@return string? obstacle to any advice
local function why_no_trials(strategy)
  if strategy.placement then return "the costs of a placement decide what it takes" end
  return strategy.pipeline and "a pipeline takes every node" or nil
end

---@param strategy sg.Step
---@return string?
local function why_no_operators(strategy)
  local means = strategy.patterns and "patterns" or strategy.create_selector and "a selector"
  return means and ("with %s, there is no list to add an operator to"):format(means)
end

---@class sg.AllAdvice
---@field advice sg.Advice[] on operators, from the best
---@field kernel_advice sg.Advice[] by strategy, from the best
---@field refusal_advice sg.Advice[] from the best
---@field notes string[] on what could not be advised

---@param found sg.AllAdvice
---@param most integer
function Adviser:add_to(found, most)
  local run, job, step, strategy = self.run, self.job, self.step, self.job.steps[self.step]
  local obstacle = why_no_trials(strategy)
  if not obstacle and (job.probed or not why_no_operators(strategy)) and not self:is_repeatable() then
    obstacle = "a second run gives another result"
  end
  if not obstacle then tables.append(found.refusal_advice, refusal_advice(run, job, step, self.notes, self.now)) end
  obstacle = obstacle or why_no_operators(strategy)
  if obstacle then return table.insert(self.notes, ("'%s' cannot be advised: %s"):format(strategy.name, obstacle)) end
  self:search(run:unsupported(step))
  tables.append(found.advice, self:best(most))
  tables.append(found.kernel_advice, kernel_advice(run, job, step, self.notes, self.now))
end

---@param run sg.core.Run
---@param job sg.Job
---@param most integer
---@return sg.AllAdvice
function advice.find(run, job, most)
  local found = { advice = {}, kernel_advice = {}, refusal_advice = {}, notes = {} }
  local now = tables.merge(run:traffic(), { flops = work.of(run).flops })
  local allowed = math.min(MOST_TRIALS, math.max(LEAST_TRIALS, WORK / (run:graph(1):size() + 1))) / #job.steps
  for step, strategy in ipairs(job.steps) do
    local state = { run = run, job = job, step = step, now = now, notes = found.notes }
    local adviser = setmetatable(tables.merge(state, { tried = {}, found = {}, trials_left = allowed }), Adviser)
    if not strategy.pass then adviser:add_to(found, most) end
  end
  for _, key in ipairs({ "advice", "refusal_advice" }) do
    table.sort(found[key], moves_more)
    found[key] = table.move(found[key], 1, math.min(most, #found[key]), 1, {})
  end
  return found
end

return advice
