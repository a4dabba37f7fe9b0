-- Why a node is where it is: `facts` gives data, and `lines` puts that in words.
local core = require("sgengine.core")
local json = require("sgengine.util.json")
local lookup = require("sgengine.explain.lookup")
local pattern_verdicts = require("sgengine.explain.pattern_verdicts")
local tables = require("sgengine.util.tables")
local terminal = require("sgengine.util.terminal")

local explain = {}

-- A longer path is shown by its two ends.
local MOST_STEPS = 10

---@class sg.PathStep
---@field id integer|function
---@field name string
---@field op string
---@field subgraph string? the one that it is in, or stands for
---@field reason string? why it was left out

---As in the summary, the strategy that came closest to taking the node has the word.
---@param refusals sg.core.Refusal[]
---@return string?
function explain.reason(refusals)
  local closest = refusals[1]
  for _, refusal in ipairs(refusals) do
    if refusal.reason ~= "unsupported" then closest = refusal end
  end
  return closest and (closest.detail or closest.reason)
end

---@param run sg.core.Run
---@param path sg.Node[]? in one graph of the run
---@return sg.PathStep[]?
local function steps_of(run, path)
  return path
    and tables.map(path, function(node)
      local fate = run:fate(node)
      local step = { id = core.file_id(node) or json.NULL, name = node.name, op = node.op }
      if fate.refusals[1] then
        step.reason = explain.reason(fate.refusals)
      else
        step.subgraph = fate.subgraph and fate.subgraph.name or node.name
      end
      return step
    end)
end

---@param subgraphs sg.Subgraph[]
---@param description sg.core.Stage
---@return number bytes of the constants that would enter them if they were one
local function joint_weight(subgraphs, description)
  local is_counted, bytes = {}, 0
  for _, side in ipairs({ "outputs", "inputs" }) do
    for _, value in ipairs(tables.append(subgraphs[1][side], subgraphs[2][side])) do
      if side == "inputs" and not is_counted[value] then bytes = bytes + description.weigh(value) end
      is_counted[value] = true
    end
  end
  return bytes
end

local CAUSES = {
  path = "joining them would make a cycle",
  ids = "their ids differ",
  max_cost = "together they would pass max_cost",
  max_weight_bytes = "together they would pass max_weight_bytes",
  pattern = "no pattern holds both",
  selector = "the selector did not join them",
  earlier = "they were kept apart while subgraphs were found, by nodes that have been left out since",
  fewest = "`fewest` had closed one before it came to the other",
}

---@param own sg.Subgraph
---@param split sg.core.Split
---@return string key of CAUSES
local function cause_of(own, split)
  local description = core.description_of(own)
  local weight = description.weigh and joint_weight({ own, split.subgraph }, description) or 0
  return split.path and "path"
    or split.ids_differ and "ids"
    or own.cost + split.subgraph.cost > (description.max_cost or math.huge) and "max_cost"
    or weight > (description.max_weight_bytes or 0) and "max_weight_bytes"
    or description.labels and "pattern"
    or description.select and "selector"
    or description.fewest and "fewest"
    or "earlier"
end

---@param node sg.Node
---@return sg.Node[]? owners from the outermost
local function owners_of(node)
  local owners = {}
  for owner in function(_, inner) return lookup.owner(inner) end, nil, node do
    table.insert(owners, 1, owner)
  end
  return owners[1] and owners
end

---@param run sg.core.Run
---@param node sg.Node
---@return table facts which docs/explain.md describes
function explain.facts(run, node)
  local facts = { id = core.file_id(node) or json.NULL, name = node.name, op = node.op, subgraph = json.NULL }
  local owners = owners_of(node)
  facts.within = owners and tables.map(owners, function(owner) return core.file_id(owner) or json.NULL end)
  facts.refusals, facts.splits, facts.from = {}, {}, facts.id == json.NULL and core.replaced_ids(node) or nil
  if node.is_variable then return facts end
  facts.source = node.metadata.source
  local fate = run:fate(node, true)
  facts.patterns = pattern_verdicts.facts(fate)
  for position, refusal in ipairs(fate.refusals) do
    facts.refusals[position] = tables.with(refusal, { path = steps_of(run, refusal.path) })
  end
  if not fate.subgraph then
    facts.refusals[#facts.refusals + 1] = fate.removed_by and { strategy = fate.removed_by, reason = "removed" }
    return facts
  end
  facts.subgraph, facts.strategy, facts.removed_by = fate.subgraph.name, fate.subgraph.strategy, fate.removed_by
  facts.splits = tables.map(run:splits(node), function(split)
    local path = steps_of(run, split.path)
    return {
      node = split.node.name,
      subgraph = split.subgraph.name,
      cause = cause_of(fate.subgraph, split),
      path = path,
    }
  end)
  return facts
end

---Steps inside one subgraph count as one, and at the two ends only the innermost is of interest.
---@param path sg.PathStep[]
---@return string
local function show_path(path)
  local first, last, texts = 1, #path, {}
  while path[first].subgraph and path[first + 1].subgraph == path[first].subgraph do
    first = first + 1
  end
  while path[last].subgraph and path[last - 1].subgraph == path[last].subgraph do
    last = last - 1
  end
  for position = first, last do
    local step = path[position]
    if position == first or position == last then
      texts[#texts + 1] = step.name
    elseif not step.subgraph then
      texts[#texts + 1] = ("%s (%s: %s)"):format(step.name, step.op, step.reason)
    elseif path[position - 1].subgraph ~= step.subgraph then
      texts[#texts + 1] = ("[%s]"):format(step.subgraph)
    end
  end
  if #texts <= MOST_STEPS then return table.concat(texts, " -> ") end
  local half = math.floor(MOST_STEPS / 2)
  local start, finish = table.concat(texts, " -> ", 1, half), table.concat(texts, " -> ", #texts - half + 1)
  return ("%s -> (%d more) -> %s"):format(start, #texts - 2 * half, finish)
end

---@param facts table
---@return sg.Line
local function headline(facts)
  local place = facts.id == json.NULL and "" or ", id " .. facts.id
  if facts.from and facts.from[1] then
    place = ", in place of id " .. terminal.list(tables.map(facts.from, tostring), MOST_STEPS)
  end
  for position = facts.within and #facts.within or 0, 1, -1 do
    place = place
      .. " in a body of "
      .. (facts.within[position] == json.NULL and "a new node" or facts.within[position])
  end
  if facts.op == "null" then
    return ("%s (variable%s) is an input of the model, which no strategy is offered"):format(facts.name, place)
  end
  local last = facts.refusals[#facts.refusals]
  local verdict = facts.strategy and ("is in %s, of strategy '%s'"):format(facts.subgraph, facts.strategy)
    or last and last.reason == "removed" and ("was removed by the pass '%s'"):format(last.strategy)
    or last and "is left out"
    or "is left out, as no strategy was offered it"
  return { ("%s (%s%s) %s"):format(facts.name, facts.op, place, verdict), style = facts.strategy and "good" or "bad" }
end

---@param facts table
---@return sg.Line[]
function explain.lines(facts)
  local lines = { headline(facts) }
  if facts.removed_by then lines[2] = ("  the pass '%s' then removed that subgraph"):format(facts.removed_by) end
  lines[#lines + 1] = facts.source and "  it comes from " .. facts.source
  for _, refusal in ipairs(facts.refusals) do
    local detail = refusal.detail and ": " .. refusal.detail or ""
    if refusal.reason ~= "removed" then
      lines[#lines + 1] = ("  '%s' refused it: %s%s"):format(refusal.strategy, refusal.reason, detail)
    end
    lines[#lines + 1] = refusal.path and "    " .. show_path(refusal.path)
  end
  for _, split in ipairs(facts.splits) do
    local cause = CAUSES[split.cause] .. (split.path and ":" or "")
    lines[#lines + 1] = ("  its neighbour %s is in %s, as %s"):format(split.node, split.subgraph, cause)
    lines[#lines + 1] = split.path and "    " .. show_path(split.path)
  end
  return tables.append(lines, pattern_verdicts.lines(facts.patterns or {}, facts.name))
end

return explain
