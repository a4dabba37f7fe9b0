-- The explanation of a whole run: `facts` gives data, and `lines` fits that on one screen.
local advice = require("sgengine.explain.advice")
local core = require("sgengine.core")
local jobs = require("sgengine.strategy.job")
local json = require("sgengine.util.json")
local lost_shapes = require("sgengine.explain.lost_shapes")
local summary = require("sgengine.explain.summary")
local tables = require("sgengine.util.tables")
local terminal = require("sgengine.util.terminal")

local overview = {}

local MOST_ADVICE, MOST_LEFT_OUT, MOST_REPEATS, MOST_LARGEST, MOST_NOTES, MOST_LOST = 5, 8, 3, 3, 3, 3

---Inference is the slowest part of a large graph's explanation, and would find nothing.
---@param graph sg.Graph
---@return boolean
local function may_have_shapes(graph)
  if core.weight_facts(graph).has_types then return true end
  for _, input in ipairs(graph.inputs) do
    if select(2, core.declared_type(input)) then return true end
  end
  return false
end

---@param subgraphs sg.Subgraph[]
---@return { name: string, bytes: number }[] transfers whose size is known
local function sized_transfers(subgraphs)
  local sized = {}
  for _, subgraph in ipairs(subgraphs) do
    local seen = {}
    for _, value in ipairs(tables.append(subgraph.inputs, subgraph.outputs)) do
      local bytes = not seen[value] and not value.is_constant and value.bytes
      seen[value], sized[#sized + 1] = true, bytes and { name = value.name, bytes = bytes } or nil
    end
  end
  return sized
end

---@param graph sg.Graph
---@param subgraphs sg.Subgraph[]
---@param transfers integer
---@return table
local function boundary_of(graph, subgraphs, transfers)
  local sized = may_have_shapes(graph) and sized_transfers(subgraphs) or {}
  local boundary, seen = { transfers = transfers, bytes = sized[1] and 0 or json.NULL, largest = {} }, {}
  table.sort(sized, function(a, b) return a.bytes > b.bytes or a.bytes == b.bytes and a.name < b.name end)
  for _, transfer in ipairs(sized) do
    boundary.bytes = boundary.bytes + transfer.bytes
    if #boundary.largest < MOST_LARGEST and not seen[transfer.name] then table.insert(boundary.largest, transfer) end
    seen[transfer.name] = true
  end
  boundary.of_unknown_size = math.max(0, transfers - #sized)
  return boundary
end

---@param subgraphs sg.Subgraph[]
---@return { ops: string[], subgraphs: string[] }[] repeats from the one that covers the most nodes
local function repeats_of(subgraphs)
  local by_signature, repeats = {}, {}
  for _, subgraph in ipairs(subgraphs) do
    local signature = subgraph.strategy .. core.signature(subgraph)
    local kind = by_signature[signature] or { subgraphs = {} }
    by_signature[signature] = kind
    table.insert(kind.subgraphs, subgraph.name)
    if #kind.subgraphs == 2 then
      kind.ops, repeats[#repeats + 1] = tables.map(subgraph.nodes, function(node) return node.op end), kind
    end
  end
  table.sort(repeats, function(a, b)
    local first, second = #a.ops * #a.subgraphs, #b.ops * #b.subgraphs
    return first > second or first == second and a.subgraphs[1] < b.subgraphs[1]
  end)
  return repeats
end

---@param facts table
---@return table[] entries with the kernels first, as one is less work than the operators in it
local function all_advice(facts) return tables.append(tables.append({}, facts.kernel_advice), facts.advice) end

---@param result sg.Result
---@param run sg.core.Run
---@param job sg.Job
---@return table facts which docs/explain.md describes
function overview.facts(result, run, job)
  local facts, subgraphs = summary.facts(run), run:subgraphs(true)
  facts.boundary, facts.repeats = boundary_of(result.graph, subgraphs, facts.transfers), repeats_of(subgraphs)
  local graph = jobs.partitioned_graph(run, job)
  facts.shapes_lost = may_have_shapes(graph) and lost_shapes.facts(graph) or {}
  facts.advice, facts.notes, facts.kernel_advice = advice.find(run, job, MOST_ADVICE)
  for _, entry in ipairs(all_advice(facts)) do
    entry.gain, entry.more_nodes, entry.nodes = nil, entry.nodes - facts.nodes, nil
  end
  facts.format, facts.transfers, facts.nodes = 1, nil, nil
  return facts
end

---@param boundary table
---@return sg.Line[]
local function describe_boundary(boundary)
  local line = terminal.count(boundary.transfers, "transfer") .. " into and out of subgraphs"
  if boundary.bytes == json.NULL then
    return { line .. (boundary.transfers > 0 and "; --shape gives their sizes" or "") }
  end
  local rest = boundary.of_unknown_size > 0 and (" and %d of unknown size"):format(boundary.of_unknown_size) or ""
  local largest = boundary.largest[1]
  return {
    ("%s: %s%s"):format(line, terminal.size(boundary.bytes), rest),
    ("  the largest is %s, %s"):format(largest.name, terminal.size(largest.bytes)),
  }
end

---@param repeats table[]
---@return sg.Line[]
local function describe_repeats(repeats)
  ---@type sg.Line[]
  local lines = { repeats[1] and { "Subgraphs that repeat:", style = "heading" } }
  for position = 1, math.min(#repeats, MOST_REPEATS) do
    local kind = repeats[position]
    lines[#lines + 1] = ("  %d like %s: %s"):format(#kind.subgraphs, kind.subgraphs[1], terminal.list(kind.ops, 5))
  end
  return lines
end

---@param before integer
---@param after integer
---@param noun string
---@return string?
local function change(before, after, noun)
  return before ~= after and ("%s become%s %d"):format(terminal.count(before, noun), before == 1 and "s" or "", after)
    or nil
end

---@param entry table
---@param facts table
---@param names_strategy boolean
---@return sg.Line
local function describe_advice(entry, facts, names_strategy)
  local ops = table.concat(entry.kernels or entry.ops, ", "):gsub(", ([^,]*)$", " and %1")
  local effects = { change(facts.subgraphs, entry.subgraphs, "subgraph") }
  if facts.without_data + entry.without_data > 0 and effects[1] then
    effects[1] = ("%s (with data, %d become %d)"):format(
      effects[1],
      facts.subgraphs - facts.without_data,
      entry.subgraphs - entry.without_data
    )
  end
  effects[#effects + 1] = change(facts.boundary.transfers, entry.transfers, "transfer")
  if facts.taken == 0 then effects[#effects + 1] = terminal.count(entry.more_nodes, "node") .. " taken" end
  effects[1] = effects[1] or terminal.count(entry.more_nodes, "more node") .. " taken, at no cost"
  local place = names_strategy and (" in '%s'"):format(entry.strategy) or ""
  if entry.kernels then place = (entry.kernels[2] and " as kernels" or " as a kernel") .. place end
  return { ("  support %s%s: %s"):format(ops, place, table.concat(effects, ", ")), style = "good" }
end

---@param facts table
---@param job sg.Job
---@return sg.Line[]
function overview.lines(facts, job)
  local lines = tables.append({ summary.headline(facts) }, describe_boundary(facts.boundary))
  tables.append(lines, summary.left_out(facts, MOST_LEFT_OUT, "--json"))
  tables.append(lines, describe_repeats(facts.repeats))
  tables.append(lines, lost_shapes.lines(facts.shapes_lost, MOST_LOST))
  lines[#lines + 1] = { "Advice:", style = "heading" }
  for _, entry in ipairs(all_advice(facts)) do
    lines[#lines + 1] = describe_advice(entry, facts, #job.steps > 1)
  end
  for position = 1, math.min(#facts.notes, MOST_NOTES) do
    lines[#lines + 1] = "  " .. facts.notes[position]
  end
  if not (all_advice(facts)[1] or facts.notes[1]) then
    lines[#lines + 1] = "  no operator, nor small set of them, would save a subgraph or a transfer"
  end
  return lines
end

return overview
