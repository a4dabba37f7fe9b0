-- Why the kernels and formulas of a run's strategies match at a node, or do not.
local core = require("sgengine.core")
local tables = require("sgengine.util.tables")

local formulas = {}

---@class sg.FormulaFacts: sg.PatternVerdict
---@field strategy string
---@field kernel string?
---@field pattern integer? its position in `patterns`

---One for each graph of a run, as only one strategy is given that.
---@type table<sg.Graph, sg.Inquiry>
local inquiries = setmetatable({}, { __mode = "k" })

---@param verdict sg.PatternVerdict
---@return number
local function closeness(verdict)
  if verdict.matches then return math.huge end
  return verdict.nodes[1] and #verdict.nodes - 2 * #verdict.faults or -math.huge
end

---Of many patterns, most have nothing to do with a given node.
---@param verdicts sg.FormulaFacts[]
---@return sg.FormulaFacts[] verdicts of those that come closest
local function closest(verdicts)
  local best, kept = math.max(table.unpack(tables.map(verdicts, closeness))), {}
  for _, verdict in ipairs(verdicts) do
    if closeness(verdict) == best then kept[#kept + 1] = verdict end
  end
  return kept
end

---@param offer sg.core.Offer
---@return sg.FormulaFacts[]
local function verdicts_on(offer)
  local finder, graph, verdicts = offer.description.finder, assert(core.node_place(offer.node)), {}
  if not finder then return verdicts end
  inquiries[graph] = inquiries[graph] or require("sgengine.patterns.why_not").new(finder, graph)
  for position, named in ipairs(finder.named) do
    local key = type(named.name) == "string" and "kernel" or "pattern"
    local verdict = inquiries[graph]:ask(position, offer.node)
    verdicts[position] = tables.merge(verdict, { strategy = offer.description.name, [key] = named.name })
  end
  return verdicts
end

---@param fate sg.core.Fate
---@return sg.FormulaFacts[]? facts nil if no strategy that was offered the node has formulas
function formulas.facts(fate)
  local all = {}
  for _, offer in ipairs(fate.offers) do
    tables.append(all, verdicts_on(offer))
  end
  return all[1] and all
end

---@param all sg.FormulaFacts[]
---@return string[]
function formulas.lines(all)
  local lines = {}
  for _, facts in ipairs(all[1] and closest(all) or {}) do
    local title = facts.kernel and ("kernel '%s'"):format(facts.kernel) or "pattern " .. facts.pattern
    tables.append(lines, require("sgengine.patterns.why_not").lines(("%s of '%s'"):format(title, facts.strategy), facts))
  end
  return tables.map(lines, function(line) return "  " .. line end)
end

return formulas
