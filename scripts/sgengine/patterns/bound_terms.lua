-- Finds the terms of a pattern that must each match one value: its variables, its results, and what it uses twice.
-- A term that is in two alternatives of a choice is used once, so a product around it may still be rebracketed.
local tables = require("sgengine.util.tables")

local MOST_TERMS = 400

local IS_NODE = tables.set({ "call", "arithmetic", "negation" })

---@param root sg.Term
---@return sg.Term[] order each term after its operands
---@return table<sg.Term, integer> uses as an operand
local function list_terms(root)
  local order, uses, count = {}, {}, 0
  local function visit(term)
    uses[term] = (uses[term] or 0) + 1
    if uses[term] > 1 then return end
    count = count + 1
    if count > MOST_TERMS then error(("it has over %d operators, variables and numbers"):format(MOST_TERMS), 0) end
    for _, operand in ipairs(term.operands) do
      visit(operand)
    end
    order[#order + 1] = term
  end
  visit(root)
  return order, uses
end

---The most that one match can hold of something. What is under a bound term counts once, however often that is used.
---@param order sg.Term[]
---@param is_bound table<sg.Term, true>
---@param weigh fun(term: sg.Term): integer
---@return integer
local function most_of(order, is_bound, weigh)
  local below, total = {}, 0
  for _, term in ipairs(order) do
    local count = 0
    for _, operand in ipairs(term.operands) do
      count = term.kind == "choice" and math.max(count, below[operand]) or count + below[operand]
    end
    count = count + weigh(term)
    below[term] = is_bound[term] and 0 or count
    if is_bound[term] or term == order[#order] then total = total + count end
  end
  return total
end

---@param root sg.Term
---@param results sg.Term[]
---@return table<sg.Term, true> is_bound
---@return integer most_nodes in a match
return function(root, results)
  local order, uses = list_terms(root)
  local is_bound = tables.set(results)
  for position = #order, 1, -1 do
    local term = order[position]
    local function is_it(other) return other == term and 1 or 0 end
    if term.kind == "variable" or uses[term] > 1 and term.operands[1] and most_of(order, is_bound, is_it) > 1 then
      is_bound[term] = true
    end
  end
  return is_bound, most_of(order, is_bound, function(term) return IS_NODE[term.kind] and 1 or 0 end)
end
