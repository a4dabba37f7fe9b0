-- Runs one device of a placement. Before the first, it chooses a device for every node; each device is then a
-- strategy that takes its own.
local Pricer = require("sgengine.cost.pricer")
local core = require("sgengine.core")
local helpers = require("sgengine.strategy.helpers")
local run_strategy = require("sgengine.strategy.run_strategy")
local screen = require("sgengine.strategy.screen")
local tables = require("sgengine.util.tables")
local terminal = require("sgengine.util.terminal")
local work = require("sgengine.cost.work")

---@class sg.Placement
---@field name string
---@field host sg.Rates
---@field devices sg.Strategy[] each with its `rates`

-- A search would cut wherever the errors of a measurement promise a gain. So with measured times, a placement must be
-- faster by this factor than the host alone and than all that is supported.
local MARGIN = 1.15
-- A machine's speed drifts by up to this factor. Times that differ by more are of another machine.
local MOST_DRIFT = 2

---The placement that each run is in the middle of.
---@type table<sg.core.Run, { choice: userdata, estimate: sg.Estimate }>
local under_way = setmetatable({}, { __mode = "k" })

---The host may have been slower or faster when it was recorded than when the devices were timed. That must not decide.
---@param graph sg.Graph
---@param devices sg.Strategy[]
---@return (number|false)[] seconds by node
local function recorded_without_drift(graph, devices)
  local recorded, total = core.all_seconds(graph), 0
  local probed = devices[1].probed and devices[1].probed:host_seconds(devices)
  if not probed then return recorded end
  for _, seconds in ipairs(recorded) do
    if not seconds then return recorded end
    total = total + seconds
  end
  if probed >= MOST_DRIFT * total or total >= MOST_DRIFT * probed then return recorded end
  return tables.map(recorded, function(seconds) return seconds * probed / total end)
end

---What was measured comes before the rates. Without rates, a node that was not measured stays on the host.
---@param device sg.Strategy
---@param pricer sg.Pricer
---@param is_supported boolean[] loses those nodes
---@return (number|false)[]? seconds by node
---@return string? warning
local function use_measured(device, pricer, is_supported)
  local measured, rates = device.probed and device.probed:times_for(device.name), pricer.rates
  if not (measured or rates.flops or rates.time_of) then
    local sizes = device.probed and device.probed:timed_sizes()
    pricer:fail("expected flops or time_of, or --probed with the times of probe --time for this model and these sizes"
      .. (sizes and "; it has times for " .. sizes or ""))
  end
  if not measured then return nil end
  pricer.rates = tables.with(rates, { link = measured.link, launch = measured.launch })
  local seconds, unmeasured = {}, 0
  for position, node in ipairs(pricer.graph.nodes) do
    seconds[position] = measured.seconds[node.name] or false
    if is_supported[position] and not (seconds[position] or rates.flops or rates.time_of) then
      is_supported[position], unmeasured = false, unmeasured + 1
    end
  end
  local warning = "%s: %s has no times for %s, which the host keeps"
  return seconds,
    unmeasured > 0 and warning:format(pricer.title, device.probed.path, terminal.count(unmeasured, "node")) or nil
end

---@param run sg.core.Run
---@param placement sg.Placement
---@param options table
---@return string[] warnings
local function place(run, placement, options)
  local measures, devices, groups, warnings = work.measures(run, run:graph()), { {} }, {}, {}
  local everywhere, has_choice, is_measured = {}, {}, false
  for position, device in ipairs(placement.devices) do
    local is_supported, _, description = screen(run, device, options)
    local pricer = Pricer.new(("device '%s'"):format(device.name), device.rates, measures, options)
    local measured, warning = use_measured(device, pricer, is_supported)
    local times, transfers = pricer:times(is_supported, nil, measured), pricer:transfers(is_supported)
    warnings[#warnings + 1], is_measured = warning, is_measured or measured ~= nil
    devices[position + 1] = { times = times, transfers = transfers, launch = pricer:number("launch") or 0 }
    tables.append(tables.append(groups, description.groups), description.kernels or {})
    tables.append(warnings, pricer:warnings())
    for node, supported in ipairs(is_supported) do
      everywhere[node], has_choice[node] = true, has_choice[node] or supported
    end
  end
  local host = Pricer.new(("the host of '%s'"):format(placement.name), placement.host, measures, options)
  devices[1].times = host:times(everywhere, has_choice, recorded_without_drift(measures.graph, placement.devices))
  work.note_host_times(run, measures.graph, devices[1].times)
  -- A quantized operator was timed with its quantizers, and would be another kernel without them.
  if is_measured then tables.append_groups(groups, helpers.qdq_groups(measures.graph)) end
  local choice, host_only, all_supported = core.place(run, devices, groups, is_measured and MARGIN or nil)
  local estimate = { name = placement.name, host_only = host_only, all_supported = all_supported }
  under_way[run] = { choice = choice, estimate = estimate }
  return tables.append(warnings, host:warnings())
end

---@param run sg.core.Run
---@param device sg.Strategy
---@param options table
---@return string[] warnings
return function(run, device, options)
  local placement, warnings = assert(device.placement), {}
  if device.device == 1 then
    warnings = core.call_read_only(run:graph(), function() return place(run, placement, options) end)
  end
  local chosen = under_way[run]
  tables.append(warnings, (run_strategy(run, tables.merge({ choice = chosen.choice }, device), options)))
  if device.device == #placement.devices then
    chosen.estimate.seconds, under_way[run] = core.placed_time(run, chosen.choice), nil
    table.insert(work.estimates(run), chosen.estimate)
    if chosen.estimate.seconds > chosen.estimate.host_only then
      local warning = "placement '%s': after the devices' bounds and reviews, it is slower than the host alone"
      warnings[#warnings + 1] = warning:format(placement.name)
    end
  end
  return warnings
end
