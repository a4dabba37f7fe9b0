-- Work and estimated times, in words.
local tables = require("sgengine.util.tables")
local terminal = require("sgengine.util.terminal")

local costs = {}

local MOST_LOADS = 8

---@param work sg.Work
---@return string words on the operator that has most of what is left out, if that matters
local function heaviest_left(work)
  local heaviest
  for _, op in ipairs(tables.sorted_keys(work.left)) do
    if not heaviest or work.left[op] > work.left[heaviest] then heaviest = op end
  end
  if not heaviest or work.left[heaviest] < work.flops / 20 then return "" end
  return ("; the %s nodes outside have %s"):format(heaviest, terminal.percent(work.left[heaviest], work.flops))
end

---@param work sg.Work
---@return string
function costs.work_line(work)
  if not work.flops then return "Work: " .. work.note end
  local taken, all = terminal.flops(work.taken), terminal.flops(work.flops)
  if work.note then return ("Work: %s of at least %s in subgraphs, but %s"):format(taken, all, work.note) end
  return ("Work: %s of %s in subgraphs (%s)%s"):format(taken, all, terminal.percent(work.taken, work.flops),
    heaviest_left(work))
end

---@param estimate sg.Estimate
---@return string
function costs.headline(estimate)
  local start = ("Estimate for '%s', from the cost model: %s"):format(estimate.name, terminal.time(estimate.seconds))
  if estimate.loads then
    return ("%s in the slowest stage; the lower bound is %s"):format(start, terminal.time(estimate.lower_bound))
  end
  local host, all = terminal.time(estimate.host_only), terminal.time(estimate.all_supported)
  return ("%s; %s on the host alone, %s with all that is supported"):format(start, host, all)
end

---@param estimates sg.Estimate[]
---@return string[]
function costs.estimate_lines(estimates)
  local lines = {}
  for _, estimate in ipairs(estimates) do
    lines[#lines + 1] = costs.headline(estimate)
    if estimate.loads and estimate.loads[1] then
      lines[#lines + 1] = "  loads: " .. terminal.list(tables.map(estimate.loads, terminal.time), MOST_LOADS)
    end
  end
  return lines
end

return costs
