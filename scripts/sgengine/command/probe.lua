-- sgengine probe. The command starts Python, which starts the command again with a channel between the two.
local Device = require("sgengine.probe.device")
local Probed = require("sgengine.findings")
local Prober = require("sgengine.probe")
local core = require("sgengine.core")
local file = require("sgengine.findings.file")
local files = require("sgengine.util.files")
local input = require("sgengine.command.input")
local jobs = require("sgengine.strategy.job")
local partitioning = require("sgengine.command.partitioning")
local reproducers = require("sgengine.probe.reproducers")
local summary = require("sgengine.probe.summary")
local tables = require("sgengine.util.tables")
local terminal = require("sgengine.util.terminal")
local timing = require("sgengine.probe.timing")
local try_placement = require("sgengine.probe.placement")

---A finding is about the nodes that a strategy sees, so the pieces must still have those.
---@param job sg.Job
local function check_steps(job)
  for position, step in ipairs(job.steps) do
    local before = job.steps[position - 1]
    if step.pass and before and not before.pass then
      local fault = "probe: the pass '%s' runs after the strategy '%s', and may change its pieces"
      error(fault:format(step.name, before.name), 0)
    end
  end
  if not job.steps[1] or job.steps[#job.steps].pass then
    error("probe: expected a strategy, whose pieces the device is to get", 0)
  end
end

---A placement needs the times that are yet to be measured, so at first each device takes all that it supports.
---@param job sg.Job
---@return sg.Job
local function without_placement(job)
  local function unplaced(step)
    local plain = tables.merge({}, step)
    plain.placement, plain.device = nil, nil
    return plain
  end
  return tables.with(job, { steps = tables.map(job.steps, unplaced) })
end

---The device must be timed at the sizes at which the host was.
---@param graph sg.Graph
---@return table<string, integer[]>
local function recorded_shapes(graph)
  local shapes = {}
  for _, each in ipairs(graph.inputs) do
    shapes[each.name] = not each.is_constant and each.bytes and each.shape or nil
  end
  return shapes
end

---@param request sg.command.Request
---@return sg.probe.Model[]
local function read_models(request)
  local is_used = {}
  local models = tables.map(request.graphs, function(path)
    local graph, settings = input.read_one_of_many(request, path, is_used)
    if request.time and request.shapes_file then settings.shapes = recorded_shapes(graph) end
    return { path = path, graph = graph, settings = settings, verdicts = {}, worked_in = {} }
  end)
  local unused = input.unused_settings(request, is_used)
  if unused[1] then error(unused[1], 0) end
  return models
end

---@param prober sg.Prober
---@param strategy sg.Strategy
---@param partition sg.probe.Partition
---@return string? line
local function add_times(prober, strategy, partition)
  local probed = prober.probed
  local pieces = tables.filter(partition.pieces, function(piece) return piece.strategy == strategy end)
  if not pieces[1] then return nil end
  local times = prober:sign(timing.of_device(prober.device, pieces), strategy)
  times.inputs = probed:input_shapes(prober.device.model.shapes)
  local old = probed:times_for(strategy.name, times.inputs)
  -- The old entry may have keys of the user's own.
  prober:record("times", tables.with(old or {}, times), old)
  prober.was_timed_whole[strategy.name] = pieces[1]:is_whole_model()
  return summary.of_times(times)
end

---A placement may give a later device what the first supports too.
---@param prober sg.Prober
---@param job sg.Job
---@param model sg.probe.Model
---@return string[] lines
local function time_all(prober, job, model)
  local lines = {}
  for position, step in ipairs(job.steps) do
    local function is_rival(other) return other ~= step and other.placement and other.placement == step.placement end
    local steps = tables.filter({ table.unpack(job.steps, 1, position) }, function(other) return not is_rival(other) end)
    local own = not step.pass and without_placement(tables.with(job, { steps = steps }))
    if own then
      lines[#lines + 1] = add_times(prober, own.steps[#steps] --[[@as sg.Strategy]], prober:settle(model, own))
    end
  end
  return lines
end

---@param prober sg.Prober
---@param job sg.Job
---@param folder string
---@param is_saved table<sg.Finding, true>
---@return string[] lines
local function save_reproducers(prober, job, folder, is_saved)
  local probed, lines = prober.probed, {}
  prober:partition(job)
  local is_used = probed.is_used
  for number, finding in ipairs(probed.content.findings) do
    if is_used[finding] and not is_saved[finding] then
      local path = ("%s/%d-%s"):format(folder, number - 1, finding.nodes[1].op:sub(1, 80):gsub("[^%w_]", "_"))
      local saved = reproducers.save(prober.device, probed, prober:partition_without(job, finding), finding, path)
      local values = saved and saved.is_random and "random values" or
        "REAL weights and inputs, as random ones do not show the fault"
      lines[#lines + 1] = saved and ("%s: %s, with %s"):format(path, terminal.count(saved.node_count, "node"), values)
        or ("%s: not saved, as no part of this model shows that finding now"):format(path)
      is_saved[finding] = saved and true
    end
  end
  return lines
end

---@param request sg.command.Request
---@return sg.Job job with what the file has so far
local function prepare(request)
  local job, notes = partitioning.prepare(request)
  terminal.write(io.stderr, notes)
  check_steps(job)
  local path = request.output
  -- To write it now shows a wrong path before any work is done.
  if not core.exists(path) or files.is_empty(path) then
    core.save({ file.to_text(file.empty()), path })
  end
  jobs.give_findings(job, Probed.new(path))
  return job
end

---@param request sg.command.Request
return function(request)
  local job, models = prepare(request), read_models(request)
  local plain, prober, is_saved = without_placement(job), Prober.new(Device.new(request.channel), job), {}
  local has_placement = tables.filter(job.steps, function(step) return step.placement end)[1]
  prober:settle_all(models, plain)
  for _, model in ipairs(models) do
    local partition = prober:settle(model, plain)
    terminal.warn(partition.warnings)
    terminal.write(terminal.stdout, summary.of_model(model, partition, plain))
    if request.time then terminal.write(terminal.stdout, time_all(prober, job, model)) end
    if has_placement then terminal.write(terminal.stdout, try_placement(prober, job, model, request.time)) end
    if request.reproducers then
      terminal.write(terminal.stdout, save_reproducers(prober, plain, request.reproducers, is_saved))
    end
  end
  local findings = terminal.count(#prober.probed.content.findings, "finding")
  local line, calls = "%s has %s, %d of them new. The device was called %s.", terminal.count(prober.device.calls, "time")
  terminal.write(terminal.stdout, { line:format(request.output, findings, #prober.added, calls) })
end
