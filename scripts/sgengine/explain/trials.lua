-- Advice comes from trials: runs in which one strategy supports more. This makes one, and judges it.
local core = require("sgengine.core")
local failure = require("sgengine.util.failure")
local jobs = require("sgengine.strategy.job")
local tables = require("sgengine.util.tables")
local work = require("sgengine.cost.work")

local trials = {}

-- Advice that moves this share of the work is worth further subgraphs.
local MUCH_WORK = 0.01

---@param run sg.core.Run
---@param job sg.Job
---@param step integer of the strategy
---@param changes table fields that it is to have
---@return sg.core.Traffic
function trials.run(run, job, step, changes)
  local trial = core.new_run(run:graph(step), job.name)
  trial:continue_from(run)
  local steps = table.move(job.steps, step, #job.steps, 1, {})
  steps[1] = tables.with(steps[1], changes)
  -- Only counts are needed, so the last graph is never built.
  steps[#steps] = tables.merge({ only_plans = true }, steps[#steps])
  jobs.run_steps(trial, steps, job.options)
  local traffic = trial:traffic()
  traffic.flops_taken = work.taken_in(trial, run)
  trial:close()
  return traffic
end

---@param subject string
---@param fault any that its trial has raised
---@return string
function trials.note(subject, fault) return ("%s could not be tried: %s"):format(subject, failure.brief(fault)) end

---A subgraph with data costs a call and a wait as well as its transfers; one without would stay on the host.
---@param traffic sg.core.Traffic
---@return number
function trials.burden(traffic)
  return 2 * (traffic.subgraphs - traffic.without_data) + traffic.without_data / 4 + traffic.transfers
end

---Taking less would always save transfers, and the first subgraph always costs some.
---@param now sg.core.Traffic
---@param outcome sg.core.Traffic
---@return number
function trials.gain(now, outcome)
  if outcome.nodes < now.nodes then return -math.huge end
  return now.nodes == 0 and outcome.nodes or trials.burden(now) - trials.burden(outcome)
end

---What a strategy's trials are compared with.
---@class sg.Standing: sg.core.Traffic
---@field flops number? of the model
---@field flops_taken number? as a trial counts them, which leaves out the earlier strategies

---@param now sg.Standing
---@param outcome table that of a trial, which gets the fields
---@param advice table `strategy`, and `ops` or `kernels`
---@return sg.Advice
function trials.advice(now, outcome, advice)
  outcome.gain = trials.gain(now, outcome)
  outcome.more_flops = outcome.flops_taken and outcome.flops_taken - now.flops_taken
  outcome.flops_taken = nil
  return tables.merge(outcome, advice)
end

---@param now sg.Standing
---@param outcome sg.Advice
---@return boolean
function trials.helps(now, outcome)
  if outcome.more_flops and outcome.more_flops > MUCH_WORK * now.flops and outcome.nodes >= now.nodes then return true end
  local gain = trials.gain(now, outcome)
  local adds_subgraphs = outcome.subgraphs - outcome.without_data > now.subgraphs - now.without_data
  return (gain > 0 or gain == 0 and outcome.nodes > now.nodes) and (now.nodes == 0 or not adds_subgraphs)
end

return trials
