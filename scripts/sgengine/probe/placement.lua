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

---An estimate does not cover the pieces of other strategies.
---@param job sg.Job
---@return boolean
local function is_one_placement(job)
  local placement = job.steps[#job.steps].placement
  local function is_other(step) return not step.pass and step.placement ~= placement end
  return not tables.filter(job.steps, is_other)[1]
end

---@param device sg.probe.Device
---@param partition sg.probe.Partition
---@return number ratio of its time to that of the host alone
local function time_beside_host(device, partition)
  local folder = device:write(function(path)
    return (split.files(partition.run, { split = path, host = true, dims = {}, values = {} }))
  end)
  local answer = device:ask("time_split", nil, { folder = folder })
  return answer.split / answer.host
end

---@param times sg.DeviceTimes
---@param nodes sg.Node[]
---@return number seconds
---@return boolean has_all
local function work_of(times, nodes)
  local sum, has_all = 0, true
  for _, node in ipairs(nodes) do
    local own = node.is_variable and 0 or times.seconds[node.name]
    sum, has_all = sum + (own or 0), has_all and own ~= nil
  end
  return sum, has_all
end

---If the device can run the whole model, that has been timed and must keep its time. So the nodes then lose what the
---launch gains.
---@param times sg.DeviceTimes
---@param pieces sg.probe.Piece[] of that device
---@param lacking number seconds for each
---@return sg.DeviceTimes
local function with_dearer_launch(times, pieces, lacking)
  local total, has_all = work_of(times, pieces[1].place.flat.nodes)
  if not has_all then return tables.with(times, { launch = timing.rounded(times.launch + lacking) }) end
  local placed, seconds = 0, json.object({})
  for _, piece in ipairs(pieces) do
    placed = placed + work_of(times, piece.place.nodes)
  end
  -- This is what a piece would gain if all the work were counted as its launch.
  local most_gain = total - placed / #pieces
  local moved = lacking < most_gain and lacking / most_gain or 1
  for name, own in pairs(times.seconds) do
    seconds[name] = timing.rounded((1 - moved) * own)
  end
  return tables.with(times, { launch = timing.rounded(times.launch + moved * total), seconds = seconds })
end

---@param prober sg.Prober
---@param job sg.Job
---@param partition sg.probe.Partition
---@param ratio number of its time to that of the host alone
local function raise_launches(prober, job, partition, ratio)
  local estimate = work.estimates(partition.run)[1].seconds
  for _, step in ipairs(job.steps) do
    local pieces = tables.filter(partition.pieces, function(piece) return piece.strategy == step end)
    local times = pieces[1] and prober.probed:times_for(step.name)
    local lacking = times and times.host_seconds and ratio * times.host_seconds - estimate or 0
    if times and lacking > 0 then
      prober:record("times", with_dearer_launch(times, pieces, lacking / #partition.pieces), times)
    end
  end
end

---Dearer launches may give another placement, which is then timed too.
---@param prober sg.Prober
---@param job sg.Job
---@param model sg.probe.Model
---@return sg.probe.Partition
---@return string? line on its time
local function settle_with_times(prober, job, model)
  local ratios = {}
  while true do
    local partition = prober:settle(model, job)
    if not partition.pieces[1] or partition.pieces[1]:is_whole_model() then return partition end
    local key = table.concat(tables.map(partition.pieces, function(piece) return piece:whole().key end))
    if ratios[key] then return partition, ("It takes %.2f times as long as the host alone."):format(ratios[key]) end
    local has_run, ratio = pcall(time_beside_host, prober.device, partition)
    if not has_run then return partition, "They could not be timed together: " .. failure.brief(ratio) end
    ratios[key] = ratio
    raise_launches(prober, job, partition, ratio)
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
  local partition, on_time
  if is_timed and is_one_placement(job) then
    partition, on_time = settle_with_times(prober, job, model)
  else
    partition = prober:settle(model, job)
  end
  local pieces = terminal.count(#partition.pieces, "piece")
  return { ("%s: the placement has %s, and none fails"):format(model.path, pieces), on_time }
end
