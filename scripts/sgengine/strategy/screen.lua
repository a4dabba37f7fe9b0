-- Finds which nodes a strategy could take, with a trial that has no review, and only the bounds that one node can pass.
local core = require("sgengine.core")
local run_strategy = require("sgengine.strategy.run_strategy")
local tables = require("sgengine.util.tables")

local KEPT = {
  "name", "op", "form", "share_functions", "supported_ops", "takes_all", "kernels", "keep_together", "cost_of",
  "max_cost", "max_weight_bytes", "probed",
}

---@param run sg.core.Run
---@param strategy sg.Strategy
---@param options table
---@return boolean[] is_supported by the position of each node of the run's latest graph
---@return table<integer, string> obstacles why no subgraph can hold a node
---@return sg.core.Stage description with the groups and the kernels
return function(run, strategy, options)
  local trial, plain = core.new_run(run:graph(), "trial"), { grouping = "fewest", recurse = false, only_plans = true }
  for _, field in ipairs(KEPT) do
    plain[field] = strategy[field]
  end
  trial:continue_from(run)
  local _, description = run_strategy(trial, plain --[[@as sg.Strategy]], options)
  local is_supported, obstacles = core.screen(trial)
  trial:close()
  tables.append(description.groups, core.state_groups(run:graph()))
  tables.append(description.groups, core.units(run:graph()))
  return is_supported, obstacles, description
end
