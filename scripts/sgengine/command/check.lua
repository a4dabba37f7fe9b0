-- sgengine check
local bodies = require("sgengine.graph.bodies")
local check = require("sgengine.graph.check")
local formats = require("sgengine.interfaces.formats")
local input = require("sgengine.command.input")
local tables = require("sgengine.util.tables")
local terminal = require("sgengine.util.terminal")

local MOST_FAULTS = 20

---@param request sg.command.Request
return function(request)
  local graph, name = input.read_graph(request)
  local faults, unknown, warnings = check.graph(graph)
  if unknown[1] then
    local owner = formats.of(graph).op_authority
    warnings[#warnings + 1] = ("operators that %s lacks: %s"):format(owner, terminal.list(unknown, 10))
  end
  terminal.warn(tables.map(warnings, function(warning) return name .. ": " .. warning end))
  if #faults > 0 then
    local shown = table.move(faults, 1, MOST_FAULTS, 1, {})
    terminal.write(io.stderr, tables.map(shown, function(fault) return name .. ": " .. fault end))
    error(("%s: %s"):format(name, terminal.count(#faults, "fault")), 0)
  end
  terminal.write(terminal.stdout, { ("%s: valid, %s"):format(name, terminal.count(bodies.size_in_file(graph), "node")) })
end
