-- sgengine run
local core = require("sgengine.core")
local input = require("sgengine.command.input")
local partition = require("sgengine.partition")
local summary = require("sgengine.command.summary")
local tables = require("sgengine.tables")
local terminal = require("sgengine.terminal")
local weights = require("sgengine.weights")

---Lets the environment stand in for flags that were not given.
---@param request sg.command.Request
---@return string[] notes for the summary
local function apply_environment(request)
  local notes, backend, verbose = {}, os.getenv("SGENGINE_BACKEND") or "", os.getenv("SGENGINE_VERBOSE") or ""
  if not request.backend and backend ~= "" then
    request.backend = backend
    local effect = backend == partition.NO_BACKEND and "turned partitioning off" or "chose the back end"
    notes[1] = ("SGENGINE_BACKEND=%s %s."):format(backend, effect)
  end
  if not (request.quiet or request.verbose) and verbose ~= "" and verbose ~= "0" then
    request.verbose = true
    notes[#notes + 1] = ("SGENGINE_VERBOSE=%s stands for -v."):format(verbose)
  end
  return notes
end

---@param request sg.command.Request
---@param is_from_environment boolean whether the back end is
---@return sg.Job
local function prepare(request, is_from_environment)
  input.load_ops(request)
  local ok, job = pcall(partition.prepare, request.strategy, request.backend, request.options)
  if ok then return job end
  local is_its_fault = is_from_environment and type(job) == "string" and job:find("no partitioner is called")
  error(is_its_fault and job .. "\n  SGENGINE_BACKEND asks for it" or job, 0)
end

---Forgetting --params must not cost the weights that the file has now.
---@param path string
---@param graph sg.Graph
local function check_weights_for(path, graph)
  local missing = weights.missing(graph)
  if not missing[1] then return end
  local is_readable, args, aux = pcall(weights.read, path)
  for _, name in ipairs(is_readable and missing or {}) do
    if args[name] or aux[name] then
      error(("%s has the weight '%s', which would be lost; give the weights with --params"):format(path, name), 0)
    end
  end
  local warning = "sgengine: warning: %s will lack the weights that --params did not give: %s"
  terminal.write(io.stderr, { warning:format(path, terminal.list(missing, 4)) })
end

---@param request sg.command.Request
---@param graph sg.Graph
---@param run sg.core.Run
local function save(request, graph, run)
  local fault = not request.params_out and weights.loss_fault(graph, "add --params-out FILE")
  if fault then error(fault, 0) end
  if request.params_out then check_weights_for(request.params_out, graph) end
  local outputs = {
    { graph, request.output },
    { run, request.report },
    { request.params_out and weights.to_params(graph), request.params_out },
  }
  local files, last = {}, {} -- Standard output cannot be taken back.
  for _, output in ipairs(outputs) do
    if output[2] == "-" then last = { output[1], false } end
    if output[2] and output[2] ~= "-" then tables.append(files, output) end
  end
  core.save(table.unpack(tables.append(files, last)))
end

---@param request sg.command.Request
return function(request)
  local given_backend = request.backend
  local notes = apply_environment(request)
  local job = prepare(request, request.backend ~= given_backend)
  local result, run = partition.run(input.read_graph(request), job)
  terminal.write(io.stderr, tables.map(result.warnings, function(text) return "sgengine: warning: " .. text end))
  save(request, result.graph, run)
  if not request.quiet then terminal.write(io.stderr, summary(result, run:tally(), request.verbose, notes)) end
end
