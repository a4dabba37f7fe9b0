-- What sgengine.busted has for patterns.
local Inquiry = require("sgengine.patterns.why_not")
local core = require("sgengine.core")
local fields = require("sgengine.util.fields")
local groups = require("sgengine.kit.groups")
local patterns = require("sgengine.patterns")
local tables = require("sgengine.util.tables")

local matches = {}

---@param graph sg.Graph
---@param pattern sg.Pattern
---@param node sg.Node|string or its name
---@param options table? for its guards
---@return string words on how the pattern matches at the node, or what stops it
function matches.why_not(graph, pattern, node, options)
  local finder = patterns.finder("why_not", graph, pattern, options)
  if type(node) == "string" then
    node = graph:get_node(node) or core.fail(("why_not: no node is called '%s'"):format(node))
  end
  fields.check("why_not", fields.object_fault("the node", node, "sg.Node"))
  fields.check("why_not", core.node_place(node) ~= graph and "expected a node of that graph")
  return table.concat(Inquiry.lines("the pattern", Inquiry.new(finder, graph):ask(1, node)), "\n")
end

---@param expected string[][] the names of each match's nodes
---@param graph sg.Graph
---@param pattern sg.Pattern
---@return string? fault
function matches.fault(expected, graph, pattern)
  local finder = patterns.finder("assert.matched", graph, pattern)
  local wanted = groups.read("assert.matched", "match", expected)
  local found = tables.map(finder:find(graph), function(match) return groups.of_nodes(nil, match.nodes) end)
  local missing = groups.unmatched(wanted, found)
  if not missing[1] and #wanted == #found then return nil end
  local lines = groups.add_list({}, "Expected the matches:", groups.texts(wanted))
  groups.add_list(lines, "Found:", groups.texts(found))
  local inquiry = Inquiry.new(finder, graph)
  for _, group in ipairs(missing) do
    local name = group.names[#group.names]
    local node = name and graph:get_node(name)
    local title = ("At %s, the pattern"):format(name)
    tables.append(lines,
      node and Inquiry.lines(title, inquiry:ask(1, node)) or { ("No node is called %s."):format(name) })
  end
  return table.concat(lines, "\n")
end

return matches
