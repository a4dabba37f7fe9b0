-- The explanation of a whole run: `facts` gives data, and `lines` fits that on one screen.
local action_of = require("sgengine.explain.action")
local advice = require("sgengine.explain.advice")
local core = require("sgengine.core")
local jobs = require("sgengine.strategy.job")
local json = require("sgengine.util.json")
local lost_shapes = require("sgengine.explain.lost_shapes")
local measures = require("sgengine.cost.measures")
local size_advice = require("sgengine.explain.size_advice")
local summary = require("sgengine.explain.summary")
local tables = require("sgengine.util.tables")
local terminal = require("sgengine.util.terminal")
local work = require("sgengine.cost.work")

local overview = {}

local MOST_ADVICE, MOST_LEFT_OUT, MOST_REPEATS, MOST_LARGEST, MOST_NOTES, MOST_LOST = 5, 8, 3, 3, 3, 3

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
  local sized = measures.may_have_shapes(graph) and sized_transfers(subgraphs) or {}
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
---@return table[] entries with what is least work for the user first
local function all_advice(facts)
  local entries = {}
  for _, key in ipairs({ "size_advice", "kernel_advice", "advice", "refusal_advice" }) do
    tables.append(entries, facts[key])
  end
  return entries
end

---@param left_out table[]
---@param ops string[]
---@return string[] reasons in the strategy's own words
local function reasons_for(left_out, ops)
  local reasons, is_advised, is_listed = {}, tables.set(ops), { ["not in supported_ops"] = true }
  for _, row in ipairs(left_out) do
    if is_advised[row.op] and row.reason == "unsupported" then tables.append_new(reasons, { row.detail }, is_listed) end
  end
  return reasons
end

---@param ranked sg.Advice[]
---@param cured string[] operators that fixed sizes are enough for
---@return sg.Advice[]
local function without_cured(ranked, cured)
  local is_cured = tables.set(cured)
  return tables.filter(ranked, function(entry)
    for _, op in ipairs(entry.matched_ops and tables.sorted_keys(entry.matched_ops) or entry.ops) do
      if is_cured[op] then return false end
    end
    return true
  end)
end

---@param facts table gets all the advice
---@param run sg.core.Run
---@param job sg.Job
---@param most integer
local function add_advice(facts, run, job, most)
  tables.merge(facts, advice.find(run, job, most))
  facts.size_advice = { (size_advice(run, job)) }
  for _, key in ipairs(facts.size_advice[1] and { "advice", "kernel_advice" } or {}) do
    facts[key] = without_cured(facts[key], facts.size_advice[1].cures)
  end
  for _, entry in ipairs(all_advice(facts)) do
    entry.gain, entry.matched_ops, entry.more_nodes, entry.nodes = nil, nil, entry.nodes - facts.nodes, nil
    entry.reasons = entry.reasons or reasons_for(facts.left_out, entry.cures or entry.ops)
  end
end

---No further question about the run may follow; see size_advice.lua.
---@param result sg.Result
---@param run sg.core.Run
---@param job sg.Job
---@param most integer? pieces of advice on operators to find, if that is more than the facts have
---@return table facts which docs/explain.md describes
---@return table[] advice all that was found
function overview.facts(result, run, job, most)
  local facts, subgraphs = summary.facts(run), run:subgraphs(true)
  facts.boundary, facts.repeats = boundary_of(result.graph, subgraphs, facts.transfers), repeats_of(subgraphs)
  local graph = jobs.partitioned_graph(run, job)
  facts.shapes_lost = measures.may_have_shapes(graph) and lost_shapes.facts(graph) or {}
  tables.merge(tables.merge(facts, { flops = json.NULL, flops_taken = json.NULL }), work.facts(run))
  add_advice(facts, run, job, most or MOST_ADVICE)
  local all = all_advice(facts)
  for _, key in ipairs({ "advice", "refusal_advice" }) do
    facts[key] = table.move(facts[key], 1, math.min(#facts[key], MOST_ADVICE), 1, {})
  end
  facts.format, facts.transfers, facts.nodes = 1, nil, nil
  return facts, all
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
  local moves_work = entry.more_flops and entry.more_flops > facts.flops / 1000
  effects[1] = effects[1] or
    terminal.count(entry.more_nodes, "more node") .. (moves_work and " taken" or " taken, at no cost")
  if moves_work then effects[#effects + 1] = terminal.percent(entry.more_flops, facts.flops) .. " more of the work" end
  local reasons = entry.reasons[1] and (" (now: %s)"):format(terminal.shortened(terminal.list(entry.reasons, 2))) or ""
  local place = names_strategy and entry.strategy and (" in '%s'"):format(entry.strategy) or ""
  return { ("  %s%s: %s%s"):format(action_of(entry), place, table.concat(effects, ", "), reasons), style = "good" }
end

---@param facts table
---@param run sg.core.Run
---@param job sg.Job
---@return sg.Line[]
function overview.lines(facts, run, job)
  local lines = tables.append({ summary.headline(facts) }, summary.costs(run, facts))
  tables.append(lines, describe_boundary(facts.boundary))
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
