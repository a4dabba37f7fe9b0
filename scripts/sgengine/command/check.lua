-- sgengine check
local check = require("sgengine.graph.check")
local formats = require("sgengine.formats")
local input = require("sgengine.command.input")
local tables = require("sgengine.util.tables")
local terminal = require("sgengine.util.terminal")

local MOST_FAULTS = 20

---@param request sg.command.Request
return function(request)
  local graph, name = input.read_graph(request)
  local faults, unknown = check.graph(graph)
  if unknown[1] then
    local ops = terminal.list(unknown, 10)
    local owner = formats.of(graph).op_authority
    terminal.write(io.stderr, { ("sgengine: warning: %s: operators that %s lacks: %s"):format(name, owner, ops) })
  end
  if #faults > 0 then
    local shown = table.move(faults, 1, MOST_FAULTS, 1, {})
    terminal.write(io.stderr, tables.map(shown, function(fault) return name .. ": " .. fault end))
    error(("%s: %s"):format(name, terminal.count(#faults, "fault")), 0)
  end
  terminal.write(terminal.stdout, { ("%s: valid, %s"):format(name, terminal.count(graph:size(), "node")) })
end
