-- sgengine info
local bodies = require("sgengine.graph.bodies")
local core = require("sgengine.core")
local formats = require("sgengine.formats")
local input = require("sgengine.command.input")
local tables = require("sgengine.util.tables")
local terminal = require("sgengine.util.terminal")

local MOST_NAMES = 4

---@param value sg.Value
---@return string
local function name_of(value) return value.name end

---@param value sg.Value
---@return string
local function typed_name_of(value)
  local shape = value.shape
  return ("%s %s[%s]"):format(value.name, value.dtype or "?", shape and table.concat(shape, ",") or "?")
end

---@param label string
---@param values sg.Value[]
---@param describe fun(value: sg.Value): string
---@return string
local function name_values(label, values, describe)
  local names = terminal.list(tables.map(values, describe), MOST_NAMES)
  return ("%s: %d%s"):format(label, #values, #values > 0 and " (" .. names .. ")" or "")
end

---@param graph sg.Graph
---@return string
local function describe_weights(graph)
  local count, bytes = 0, 0
  for _, value in ipairs(graph.inputs) do
    if core.has_weight(value) then
      count, bytes = count + 1, bytes + (value.bytes or 0)
    end
  end
  return ("Weights: %s, %d bytes"):format(terminal.count(count, "array"), bytes)
end

---Counts each operator at the top level and, apart, in bodies.
---@param graph sg.Graph
---@param rows table<string, table>
---@param column "count"|"inner"
---@return integer subgraph_nodes at this level
local function count_ops(graph, rows, column)
  local subgraph_nodes = 0
  for _, node in ipairs(graph.nodes) do
    if not node.is_variable then
      local row = rows[node.op] or { name = node.op, count = 0, inner = 0, is_known = bodies.is_known_op(node, graph) }
      rows[node.op], row[column] = row, row[column] + 1
      if core.fits_body(node) then subgraph_nodes = subgraph_nodes + 1 end
      for _, body in ipairs(node.bodies) do
        count_ops(body, rows, "inner")
      end
    end
  end
  return subgraph_nodes
end

---@param by_op table<string, table>
---@return string[] lines
local function operator_table(by_op)
  local rows = {}
  for _, row in pairs(by_op) do
    local notes = { row.inner > 0 and row.inner .. " in bodies" or nil }
    if not row.is_known then notes[#notes + 1] = "not in the registry" end
    rows[#rows + 1] = { name = row.name, count = row.count + row.inner, note = notes[1] and table.concat(notes, ", ") }
  end
  terminal.sort(rows)
  return terminal.columns(rows)
end

---@param graph sg.Graph
---@param has_params boolean
---@return string[] lines
local function describe_ends(graph, has_params)
  local format = formats.of(graph)
  local describe = core.weight_facts(graph).has_types and typed_name_of or name_of
  local lines = { format.versions(graph) }
  for _, group in ipairs(format.input_groups(graph)) do
    lines[#lines + 1] = name_values(group[1], group[2], describe)
  end
  lines[#lines + 1] = name_values("Outputs", graph.outputs, describe)
  if has_params or format.holds_weights then lines[#lines + 1] = describe_weights(graph) end
  return lines
end

---@param request sg.command.Request
return function(request)
  local graph, name = input.read_graph(request)
  local by_op = {}
  local subgraph_nodes = count_ops(graph, by_op, "count")
  local lines = { ("%s: %s graph of %s"):format(name, graph.format, terminal.count(graph:size(), "node")) }
  tables.append(lines, describe_ends(graph, request.params ~= nil))
  tables.append(lines, {
    "Subgraphs: " .. subgraph_nodes,
    "Operator nodes: " .. graph:size() - #graph.inputs,
    "Operators, with those in bodies:",
  })
  terminal.write(terminal.stdout, lines)
  terminal.write(terminal.stdout, operator_table(by_op))
end
