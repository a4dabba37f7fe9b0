-- sgengine run
local clashes = require("sgengine.command.clashes")
local core = require("sgengine.core")
local files = require("sgengine.util.files")
local formats = require("sgengine.interfaces.formats")
local output = require("sgengine.command.output")
local partitioning = require("sgengine.command.partitioning")
local results = require("sgengine.api.result")
local saving = require("sgengine.graph.saving")
local tables = require("sgengine.util.tables")
local terminal = require("sgengine.util.terminal")
local weights = require("sgengine.graph.weights")

---Forgetting --params must not cost the weights that the file has now.
---@param path string
---@param graph sg.Graph
local function check_weights_for(path, graph)
  local format = weights.format_for_file(graph, path)
  local missing = saving.missing_weights(graph)
  if not missing[1] then return end
  local is_readable, args, aux = pcall(format.read_params, path)
  for _, name in ipairs(missing) do
    if is_readable and (args[name] or aux[name]) then
      error(("%s has the weight '%s', which would be lost; give the weights with --params"):format(path, name), 0)
    end
  end
  terminal.warn({ ("%s will lack the weights that --params did not give: %s"):format(path, terminal.list(missing, 4)) })
end

---Who asks for the pieces does not want the whole on the screen, nor to wait for a whole that is thrown away.
---@param request sg.command.Request
---@return boolean
local function wants_only_pieces(request)
  if not request.split then return false end
  return files.is_discarded(request.output) or request.output == "-" and core.is_terminal(terminal.stdout)
end

---@param request sg.command.Request
---@param outcome sg.command.Outcome
---@param is_trial boolean whether the graph is to go nowhere
---@return string[] copies of external data
local function save(request, outcome, is_trial)
  local graph = outcome.result.graph
  local path = not wants_only_pieces(request) and request.output
  local fault = path and not files.is_discarded(path) and not request.params_out and
    saving.loss_fault(graph, "add --params-out FILE")
  if fault then error(fault, 0) end
  if request.params_out then check_weights_for(request.params_out, graph) end
  if request.report then require("sgengine.cost.work").add_to_report(outcome.run) end
  local outputs = {
    { graph, not is_trial and path },
    { outcome.run, request.report },
    { request.params_out and formats.of(graph).to_params(graph), request.params_out },
  }
  if not request.split then return output.save(outputs) end
  core.progress("splitting")
  local format, store = formats.of(graph), request.shared_weights and request.split .. "/pieces.weights" or nil
  if store and not format.shares_weights then
    error(("--shared-weights: each %s piece has its own weights"):format(format.title), 0)
  end
  local pieces, warnings = require("sgengine.handover.split").files(outcome.run, request)
  clashes.check_pieces(tables.append({ store and { false, store } }, pieces), request)
  local copies = output.save(tables.append(outputs, pieces), request.split, store)
  terminal.warn(warnings)
  return copies
end

---@param request sg.command.Request
return function(request)
  local outcome = partitioning.run(request)
  results.compile(outcome.result, outcome.run, outcome.job)
  local function summarize(copies)
    if request.quiet then return end
    local summary = require("sgengine.explain.summary")
    local notes = tables.append({ summary.note_on_compiling(outcome.run, outcome.job, request.verbose) }, outcome.notes)
    notes[#notes + 1] = summary.note_on_copies(copies, request.verbose)
    terminal.write(io.stderr, summary.lines(outcome.run, request.verbose, notes))
  end
  local is_trial = not (request.has_output or request.split) and core.is_terminal(terminal.stdout)
  if is_trial then summarize({}) end
  local copies = save(request, outcome, is_trial)
  if not is_trial then return summarize(copies) end
  terminal.write(io.stderr, { "The graph was not saved. Add -o FILE to save it, or -o - to print it." })
end
