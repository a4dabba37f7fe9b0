-- Tries the pieces of a placement, which cuts elsewhere than its devices do by themselves.
--
-- Much of what a cut costs shows only when all the pieces run in a row: fusions are lost, layouts are converted, and
-- each piece finds the caches cold. So the placed model is timed whole, and the launches get what the estimate lacks.
local failure = require("sgengine.util.failure")
local json = require("sgengine.util.json")
local split = require("sgengine.handover.split")
local tables = require("sgengine.util.tables")
local terminal = require("sgengine.util.terminal")
local timing = require("sgengine.probe.timing")
local work = require("sgengine.cost.work")

local MOST_REPEATS = 8

---An estimate does not cover the pieces of other strategies.
---@param job sg.Job
---@return boolean
local function is_one_placement(job)
  local placement = job.steps[#job.steps].placement
  local function is_other(step) return not step.pass and step.placement ~= placement end
  return not tables.filter(job.steps, is_other)[1]
end

---@param seconds table<string, number> by the names of nodes
---@param pieces sg.probe.Piece[]
---@return number
local function seconds_in(seconds, pieces)
  local sum = 0
  for _, piece in ipairs(pieces) do
    sum = sum + timing.sum_of(seconds, piece.place.nodes)
  end
  return sum
end

---The estimate may price the host's nodes for another machine, so they count at the speed of this one.
---@param partition sg.probe.Partition
---@param ratio number of its time to that of the host alone
---@param host_seconds number of the host alone, on this machine
---@return number seconds that it took more than its estimate says
local function lacking_in(partition, ratio, host_seconds)
  local estimate = work.estimates(partition.run)[1]
  local on_host = estimate.host_only - seconds_in(work.host_times(partition.run), partition.pieces)
  local on_devices = estimate.seconds - on_host
  return (ratio - on_host / estimate.host_only) * host_seconds - on_devices
end

---A device that has run the whole model as one piece must keep that time, so its nodes lose what its launch gains. If
---they lose all, no cut can beat the whole.
---@param times sg.DeviceTimes
---@param pieces sg.probe.Piece[] of that device
---@param lacking number seconds for each
---@return sg.DeviceTimes
local function with_work_as_launch(times, pieces, lacking)
  local total, seconds = 0, json.object({})
  for _, own in pairs(times.seconds) do
    total = total + own
  end
  local most_for_each = total - seconds_in(times.seconds, pieces) / #pieces
  local share = lacking < most_for_each and lacking / most_for_each or 1
  for name, own in pairs(times.seconds) do
    seconds[name] = timing.rounded((1 - share) * own)
  end
  return tables.with(times, { launch = timing.rounded(times.launch + share * total), seconds = seconds })
end

---@param prober sg.Prober
---@param job sg.Job
---@param partition sg.probe.Partition
---@param lacking number seconds for each of its pieces
local function raise_launches(prober, job, partition, lacking)
  for _, step in ipairs(job.steps) do
    local pieces = tables.filter(partition.pieces, function(piece) return piece.strategy == step end)
    local times = pieces[1] and prober.probed:times_for(step.name)
    if times and prober.was_timed_whole[step.name] then
      prober:record("times", with_work_as_launch(times, pieces, lacking), times)
    elseif times then
      prober:record("times", tables.with(times, { launch = timing.rounded(times.launch + lacking) }), times)
    end
  end
end

---@param prober sg.Prober
---@param job sg.Job
---@param partition sg.probe.Partition
---@return string words on how it has run
local function learn_from_run(prober, job, partition)
  local is_written, folder = pcall(prober.device.write, prober.device, function(path)
    return (split.files(partition.run, { split = path, host = true, dims = {}, values = {} }))
  end)
  if not is_written then return "cannot be timed: " .. failure.brief(folder) end
  local answer, estimate = prober.device:ask("time_split", nil, { folder = folder }), work.estimates(partition.run)[1]
  local host_seconds = prober.probed:host_seconds(assert(job.steps[#job.steps].placement).devices)
  -- Pieces that fail together count as a clear loss, so that fewer are chosen.
  local lacking = answer.fault and 2 * estimate.host_only - estimate.seconds
    or host_seconds and lacking_in(partition, answer.split / answer.host, host_seconds)
  if lacking and lacking > 0 then raise_launches(prober, job, partition, lacking / #partition.pieces) end
  if answer.fault then return "fails when they run in a row: " .. answer.fault end
  return ("takes %.2f times as long as the host alone"):format(answer.split / answer.host)
end

---Dearer launches may give another placement, which is then timed too.
---@param prober sg.Prober
---@param job sg.Job
---@param model sg.probe.Model
---@return string[] lines
local function time_placements(prober, job, model)
  local lines, counts = {}, {}
  while true do
    local partition = prober:settle(model, job)
    local pieces, estimate = partition.pieces, work.estimates(partition.run)[1]
    if not pieces[1] or pieces[1]:is_whole_model() then return lines end
    local key = table.concat(tables.map(pieces, function(piece) return piece:whole().key end))
    counts[key] = (counts[key] or 0) + 1
    if counts[key] == 1 then
      local words = learn_from_run(prober, job, partition)
      lines[#lines + 1] = ("%s: a placement with %s %s"):format(model.path, terminal.count(#pieces, "piece"), words)
    elseif estimate.seconds > estimate.host_only and counts[key] <= MOST_REPEATS then
      -- Bounds and reviews make more pieces than the search counts on, so it takes dearer launches to turn it.
      raise_launches(prober, job, partition, estimate.seconds / #pieces)
    else
      return lines
    end
  end
end

---@param prober sg.Prober
---@param job sg.Job
---@param model sg.probe.Model
---@param is_timed boolean?
---@return string[] lines
return function(prober, job, model, is_timed)
  local can_place, fault = pcall(prober.partition, prober, job)
  if not can_place then return { "The placement's own pieces were not tried: " .. failure.brief(fault) } end
  local lines = is_timed and is_one_placement(job) and time_placements(prober, job, model) or {}
  local pieces = terminal.count(#prober:settle(model, job).pieces, "piece")
  return tables.append(lines, { ("%s: the placement has %s, and none fails"):format(model.path, pieces) })
end
