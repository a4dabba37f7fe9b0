-- sgengine run
local core = require("sgengine.core")
local partition = require("sgengine.partition")
local paths = require("sgengine.command.paths")
local summary = require("sgengine.command.summary")
local tables = require("sgengine.tables")
local terminal = require("sgengine.command.terminal")

---Standard output is for the graph, so what a strategy prints goes to standard error.
local function divert_prints()
  rawset(io, "stdout", io.output(io.stderr))
  rawset(_G, "print", function(...)
    local texts = table.pack(...)
    for i = 1, texts.n do
      texts[i] = tostring(texts[i])
    end
    io.stderr:write(table.concat(texts, "\t"), "\n")
  end)
end

---@param request sg.command.Request
---@param graph sg.Graph
---@param run sg.core.Run
local function save(request, graph, run)
  local output, report = paths.target(request.output), paths.target(request.report)
  if not request.report then
    core.save(graph, output)
  elseif report then
    core.save(run, report, graph, output)
  else
    core.save(graph, output, run, report)
  end
end

---@param request sg.command.Request
return function(request)
  divert_prints()
  local job = partition.prepare(request.strategy, request.backend, request.options)
  local result, run = partition.run(paths.read_graph(request.graph), job)
  terminal.write(io.stderr, tables.map(result.warnings, function(text) return "sgengine: warning: " .. text end))
  save(request, result.graph, run)
  if not request.quiet then terminal.write(io.stderr, summary(result, run:tally(), request.verbose)) end
end
