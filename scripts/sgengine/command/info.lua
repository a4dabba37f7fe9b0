-- sgengine info
local blocks = require("sgengine.graph.blocks")
local bodies = require("sgengine.graph.bodies")
local built_in = require("sgengine.registry.built_in")
local core = require("sgengine.core")
local formats = require("sgengine.interfaces.formats")
local inference = require("sgengine.inference")
local input = require("sgengine.command.input")
local tables = require("sgengine.util.tables")
local terminal = require("sgengine.util.terminal")

local MOST_NAMES = 4

---@param value sg.Value
---@return string
local function name_of(value) return value.name end

---@param value sg.Value
---@param dtype string?
---@param shape sg.Shape?
---@return string
local function with_type(value, dtype, shape)
  return ("%s %s[%s]"):format(value.name, dtype or "?", shape and table.concat(shape, ",") or "?")
end

---@param value sg.Value
---@return string
local function as_inferred(value) return with_type(value, value.dtype, value.shape) end

---@param value sg.Value
---@return string
local function as_declared(value) return with_type(value, core.declared_type(value)) end

---@param label string
---@param values sg.Value[]
---@param describe fun(value: sg.Value): string
---@return string
local function name_values(label, values, describe)
  local names = terminal.list(tables.map(values, describe), MOST_NAMES)
  return ("%s: %d%s"):format(label, #values, #values > 0 and " (" .. names .. ")" or "")
end

---@param graph sg.Graph
---@param has_sizes boolean
---@return string
local function describe_weights(graph, has_sizes)
  local count, bytes = 0, 0
  for _, value in ipairs(graph.inputs) do
    if core.has_weight(value) then
      count, bytes = count + 1, bytes + (has_sizes and value.bytes or 0)
    end
  end
  return "Weights: " .. terminal.count(count, "array") .. (has_sizes and (", %.0f bytes"):format(bytes) or "")
end

---@param node sg.Node
---@param graph sg.Graph
---@return table
local function new_row(node, graph)
  return { name = node.op, key = core.op_key(node), count = 0, inner = 0, is_known = bodies.is_known_op(node, graph) }
end

---Counts each operator at the top level and, apart, in bodies.
---@param graph sg.Graph
---@param rows table<string, table>
---@param column "count"|"inner"
---@return integer subgraphs at this level
local function count_ops(graph, rows, column)
  local subgraphs = 0
  for _, node in ipairs(graph.nodes) do
    local is_flat = core.flat_strategy(node) -- Then the file has its members in its place.
    if not (node.is_variable or is_flat) then
      local row = rows[node.op] or new_row(node, graph)
      rows[node.op], row[column] = row, row[column] + 1
    end
    if core.fits_body(node) then subgraphs = subgraphs + 1 end
    for _, body in ipairs(bodies.of(node)) do
      count_ops(body, rows, is_flat and column or "inner")
    end
  end
  return subgraphs
end

---@param by_op table<string, table>
---@param format sg.Format
---@return string[] lines
local function operator_table(by_op, format)
  local rows, rules = {}, nil
  for _, row in pairs(by_op) do
    local notes = { row.inner > 0 and row.inner .. " in bodies" or nil }
    if not row.is_known then
      rules = rules or built_in.unregistered_ops(format) -- Most models need not load them.
      if not rules[row.key] then notes[#notes + 1] = "not in the registry" end
    end
    rows[#rows + 1] = { name = row.name, count = row.count + row.inner, note = notes[1] and table.concat(notes, ", ") }
  end
  terminal.sort(rows)
  return terminal.columns(rows)
end

---@param graph sg.Graph
---@param has_params boolean
---@param mismatch string? if inference meets one, what the file declares must do
---@return string[] lines
local function describe_ends(graph, has_params, mismatch)
  local format, describe = formats.of(graph), name_of
  if core.weight_facts(graph).has_types then describe = mismatch and as_declared or as_inferred end
  local lines = { format.versions(graph) }
  for _, group in ipairs(format.input_groups(graph)) do
    lines[#lines + 1] = name_values(group[1], group[2], describe)
  end
  lines[#lines + 1] = name_values("Outputs", graph.outputs, describe)
  if has_params or format.holds_weights then lines[#lines + 1] = describe_weights(graph, not mismatch) end
  return lines
end

---@param request sg.command.Request
return function(request)
  local graph, name = input.read_graph(request)
  local by_op = {}
  local subgraphs, size = count_ops(graph, by_op, "count"), bodies.size_in_file(graph)
  local lines = { ("%s: %s graph of %s"):format(name, graph.format, terminal.count(size, "node")) }
  local mismatch = core.weight_facts(graph).has_types and inference.fault(graph) or nil
  -- One that comes of the flags is a fault of the command.
  local has_flags = next(request.shapes) or next(request.dtypes) or request.shapes_file or request.params
  if mismatch and has_flags then error(mismatch, 0) end
  if mismatch then terminal.warn({ name .. ": " .. mismatch }) end
  tables.append(lines, describe_ends(graph, request.params ~= nil, mismatch))
  local block_count = blocks.count(subgraphs > 0 and core.inline(graph, true) or graph)
  lines[#lines + 1] = block_count > 0 and "Blocks: " .. block_count or nil
  tables.append(lines, {
    "Subgraphs: " .. subgraphs,
    "Operator nodes: " .. size - #graph.inputs,
    "Operators, with those in bodies:",
  })
  terminal.write(terminal.stdout, lines)
  terminal.write(terminal.stdout, operator_table(by_op, formats.of(graph)))
end
