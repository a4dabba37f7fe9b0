-- Says why a pattern does not match at a node: how far its closest attempt got, and what stopped that.
local conditions = require("sgengine.patterns.conditions")
local core = require("sgengine.core")
local formats = require("sgengine.interfaces.formats")
local spelling = require("sgengine.util.spelling")
local tables = require("sgengine.util.tables")
local terminal = require("sgengine.util.terminal")

---As an operand, a node stands for the number that it holds.
---@class sg.core.Flaw
---@field kind "kind"|"extra"|"test"|"inputs"|"differs"|"lacks"|"inside"|"escapes"|"guard"
---@field term integer?
---@field operand sg.Value|sg.Node|nil
---@field other sg.Value|sg.Node|nil

---@class sg.PatternVerdict
---@field matches boolean
---@field nodes string[] the names of those in the match, or in the closest attempt
---@field faults string[]

local MOST_NAMES = 10

local NOUNS = { sum = "a sum", product = "a product", power = "a power", absent = "no input" }

---@param pattern sg.core.Pattern
---@param position integer
---@return string
local function describe_term(pattern, position)
  local term = pattern.terms[position]
  if term.kind == "number" then return ("the number %.7g"):format(term.number) end
  if term.kind == "variable" then return ("a value for %s"):format(term.name) end
  if term.kind == "output" then return ("output %d of %s"):format(term.output, describe_term(pattern, term.operands[1])) end
  if term.kind ~= "choice" then return term.op or NOUNS[term.kind] end
  local texts, stack, is_listed = {}, { position }, {}
  while stack[1] do
    local each = table.remove(stack, 1)
    if pattern.terms[each].kind == "choice" then
      tables.append_new(stack, pattern.terms[each].operands, is_listed)
    else
      tables.append_new(texts, { describe_term(pattern, each) }, is_listed)
    end
  end
  return table.concat(texts, " or ")
end

---@param operand sg.Value|sg.Node|nil
---@return string
local function describe_operand(operand)
  if not operand then return "no input" end
  local number = conditions.scalar(operand)
  if number then return ("%.7g in '%s'"):format(number, operand.name) end
  local node = operand.node or operand
  if node.is_variable then return ("the %s '%s'"):format(operand.is_constant and "weight" or "input", operand.name) end
  return (operand.index or 1) > 1 and ("output %d of %s"):format(operand.index, node) or tostring(node)
end

---@param pattern sg.core.Pattern
---@param graph sg.Graph
---@return string[] faults one for each operator that nothing has
local function unknown_ops(pattern, graph)
  local faults, is_listed = {}, {}
  for _, term in ipairs(pattern.terms) do
    if term.op and not formats.any_knows_op(term.op, graph) then
      local hint = spelling.hint(spelling.nearest(term.op, core.op_spellings(graph)))
      tables.append_new(faults, { ("no operator is called '%s'%s"):format(term.op, hint) }, is_listed)
    end
  end
  return faults
end

---@param reason any
---@return string
local function with_reason(reason) return type(reason) == "string" and ": " .. reason or "" end

---@param finder sg.Finder
---@param position integer of the pattern
---@param attempt sg.Match
---@param flaw sg.core.Flaw
---@return string
local function describe_flaw(finder, position, attempt, flaw)
  local query, kind = finder.query, flaw.kind
  if kind == "guard" then return "its guard refuses it" .. with_reason(select(2, query.guard(position, attempt))) end
  local pattern, got = query.patterns[position], describe_operand(flaw.operand)
  if kind == "escapes" then
    return ("the value of %s is %s"):format(got,
      flaw.other and ("also read by %s"):format(flaw.other) or "an output of the graph")
  end
  local term, wanted = pattern.terms[flaw.term], describe_term(pattern, flaw.term)
  if kind == "test" then
    return got .. " is refused" .. with_reason(select(2, query.test(position, flaw.term, flaw.operand.node)))
  end
  if kind == "extra" then return ("%s is in the way: expected %s, which comes just before it"):format(got, wanted) end
  if kind == "inputs" then return ("%s has more than %s"):format(got, terminal.count(term.operand_count, "input")) end
  if kind == "lacks" then return ("the sum or product that ends at %s lacks %s"):format(got, wanted) end
  if kind == "inside" then return ("%s would be the value of %s, which is inside the match"):format(term.name, got) end
  if kind == "differs" then
    local first = describe_operand(flaw.other)
    return ("expected %s to be one value, got %s and %s"):format(term.name or wanted, first, got)
  end
  return ("expected %s, got %s"):format(wanted, got)
end

---@param nodes sg.Node[]
---@return string[]
local function names_of(nodes) return tables.map(nodes, function(node) return node.name end) end

---@class sg.Inquiry
---@field finder sg.Finder
---@field owners table<sg.Node, { match: sg.Match, position: integer }>
local Inquiry = {}
Inquiry.__index = Inquiry

---@param finder sg.Finder
---@param graph sg.Graph
---@return sg.Inquiry
function Inquiry.new(finder, graph)
  local matches, positions = finder:find(graph)
  local owners = {}
  for index, match in ipairs(matches) do
    local owner = { match = match, position = positions[index] }
    for _, node in ipairs(match.nodes) do
      owners[node] = owner
    end
  end
  return setmetatable({ finder = finder, owners = owners }, Inquiry)
end

---@param attempt sg.Match that has no flaw
---@return string
function Inquiry:why_lost(attempt)
  for _, node in ipairs(attempt.nodes) do
    local owner = self.owners[node]
    if owner then
      local title = self.finder.named[owner.position].title
      return ("%s is taken by a match of %s, which ends at %s"):format(node, title, owner.match.output.node)
    end
  end
  return "as one node it would lie on a cycle, since a result of it leads to one of its inputs"
end

---@param position integer of a pattern
---@param node sg.Node
---@return sg.PatternVerdict
function Inquiry:ask(position, node)
  local finder, owner = self.finder, self.owners[node]
  if owner and owner.position == position then return { matches = true, nodes = names_of(owner.match.nodes), faults = {} } end
  local flaws, attempt = finder:near_miss(position, node)
  local pattern = finder.query.patterns[position]
  local faults = tables.map(flaws, function(flaw) return describe_flaw(finder, position, assert(attempt), flaw) end)
  faults[1] = faults[1] or attempt and self:why_lost(attempt)
    or "a match would have to end in " .. describe_term(pattern, #pattern.terms)
  tables.append(faults, unknown_ops(pattern, assert(core.node_place(node))))
  return { matches = false, nodes = names_of(attempt and attempt.nodes or {}), faults = faults }
end

---@param title string
---@param verdict sg.PatternVerdict
---@return string[]
function Inquiry.lines(title, verdict)
  local names = terminal.list(verdict.nodes, MOST_NAMES)
  if verdict.matches then return { ("%s matches: %s"):format(title, names) } end
  local reach = verdict.nodes[1] and "its closest attempt has " .. names or "no attempt reaches the node"
  local lines = { ("%s does not match; %s"):format(title, reach) }
  return tables.append(lines, tables.map(verdict.faults, function(fault) return "  " .. fault end))
end

return Inquiry
