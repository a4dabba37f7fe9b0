-- Why the kernels and formulas of a run's strategies match at a node, or do not.
local core = require("sgengine.core")
local tables = require("sgengine.util.tables")

local verdicts = {}

---@class sg.FormulaFacts: sg.PatternVerdict
---@field strategy string
---@field kernel string?
---@field pattern integer? its position in `patterns`

---One for each graph of a run, as only one strategy is given that.
---@type table<sg.Graph, sg.Inquiry>
local inquiries = setmetatable({}, { __mode = "k" })

---@param verdict sg.PatternVerdict
---@param name string of the node
---@return number
local function closeness(verdict, name)
  if verdict.matches then return math.huge end
  -- An attempt that only stumbles over the node says less than any that holds it.
  return #verdict.nodes - 2 * #verdict.faults + (tables.set(verdict.nodes)[name] and 1000 or 0)
end

---Of many patterns, most have nothing to do with a given node.
---@param all sg.FormulaFacts[]
---@param name string
---@return sg.FormulaFacts[] closest of those that reach the node
local function closest(all, name)
  local best, kept = -math.huge, {}
  for _, verdict in ipairs(all) do
    local own = verdict.nodes[1] and closeness(verdict, name)
    if own and own > best then best, kept = own, {} end
    if own == best then kept[#kept + 1] = verdict end
  end
  return kept
end

---@param offer sg.core.Offer
---@return sg.FormulaFacts[]
local function verdicts_on(offer)
  local finder, graph, all = offer.description.finder, assert(core.node_place(offer.node)), {}
  if not finder then return all end
  inquiries[graph] = inquiries[graph] or require("sgengine.patterns.why_not").new(finder, graph)
  for position, named in ipairs(finder.named) do
    local key = type(named.name) == "string" and "kernel" or "pattern"
    local verdict = inquiries[graph]:ask(position, offer.node)
    all[position] = tables.merge(verdict, { strategy = offer.description.name, [key] = named.name })
  end
  return all
end

---@param fate sg.core.Fate
---@return sg.FormulaFacts[]? facts nil if no strategy that was offered the node has formulas
function verdicts.facts(fate)
  local all = {}
  for _, offer in ipairs(fate.offers) do
    tables.append(all, verdicts_on(offer))
  end
  return all[1] and all
end

---@param all sg.FormulaFacts[]
---@param name string of the node
---@return string[]
function verdicts.lines(all, name)
  local lines, shown = {}, all[2] and closest(all, name) or all
  if all[1] and not shown[1] then return { "  no attempt of any pattern reaches it" } end
  for _, facts in ipairs(shown) do
    local title = facts.kernel and ("kernel '%s'"):format(facts.kernel) or "pattern " .. facts.pattern
    tables.append(lines, require("sgengine.patterns.why_not").lines(("%s of '%s'"):format(title, facts.strategy), facts))
  end
  return tables.map(lines, function(line) return "  " .. line end)
end

return verdicts
