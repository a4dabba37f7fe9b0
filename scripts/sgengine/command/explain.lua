-- sgengine explain
local core = require("sgengine.core")
local json = require("sgengine.util.json")
local lookup = require("sgengine.explain.lookup")
local node_words = require("sgengine.explain.node")
local overview = require("sgengine.explain.overview")
local partitioning = require("sgengine.command.partitioning")
local tables = require("sgengine.util.tables")
local terminal = require("sgengine.util.terminal")

---@param run sg.core.Run
---@param queries string[]
---@return table[] facts of each node, once
local function explain_nodes(run, queries)
  local all, seen = {}, {}
  for _, query in ipairs(queries) do
    for _, node in ipairs(lookup.nodes(run, query)) do
      if not seen[node] then all[#all + 1] = node_words.facts(run, node) end
      seen[node] = true
    end
  end
  return all
end

---@param request sg.command.Request
return function(request)
  local outcome, lines = partitioning.run(request), {}
  terminal.write(io.stderr, outcome.notes)
  core.progress("explaining")
  local facts = request.nodes[1] and { format = 1, nodes = explain_nodes(outcome.run, request.nodes) }
    or overview.facts(outcome.result, outcome.run, outcome.job)
  core.progress()
  if request.json then return terminal.write(terminal.stdout, { json.encode(facts) }) end
  for _, node in ipairs(facts.nodes or {}) do
    tables.append(lines, node_words.lines(node))
  end
  terminal.write(terminal.stdout, facts.nodes and lines or overview.lines(facts, outcome.run, outcome.job))
end
