-- Runs a pattern's function once, and lays its terms out for the engine: sums and products become bags, and each
-- term gets a number. engine/patterns/pattern.h describes the result.
local find_bound_terms = require("sgengine.patterns.bound_terms")
local fields = require("sgengine.util.fields")
local notation_of = require("sgengine.patterns.notation")
local tables = require("sgengine.util.tables")
local terms = require("sgengine.patterns.terms")

---@alias sg.Formula fun(op: sg.Operators, ...: sg.Term): sg.Term, ...
---@alias sg.Guard fun(match: sg.Match, options: table): any, string?
---@alias sg.Pattern sg.Formula|{ match: sg.Pattern, where: sg.Guard? }

---@class sg.core.Term
---@field kind "variable"|"number"|"absent"|"call"|"output"|"choice"|"power"|"sum"|"product"
---@field operands integer[] positions in the pattern's terms
---@field first_operand integer where they are in the pattern's list...
---@field operand_count integer ...which the engine reads
---@field first_inverted integer?
---@field is_bound boolean?
---@field has_test boolean?
---@field name string?
---@field number number?
---@field op string?
---@field attrs table<string, any>?
---@field output integer?

---@class sg.core.Pattern
---@field terms sg.core.Term[]
---@field operands integer[]
---@field captures { term: integer, output: integer, is_result: boolean? }[]
---@field keys (string|integer)[] that of each capture in a match
---@field most_nodes integer
---@field formula sg.Formula
---@field where sg.Guard?

---The items of one bag.
---@alias sg.Bag { plain: sg.Term[], inverted: sg.Term[] }

local MOST_LAID_OUT = 5000
local MOST_BAG_ITEMS = 64 -- engine/patterns/attempt.c has a bit for each.
local BAG_OF_SIGN = { ["+"] = "sum", ["-"] = "sum", ["*"] = "product", ["/"] = "product" }
local IS_RESERVED = { nodes = true, output = true }

---@class sg.Layout
---@field pattern sg.core.Pattern
---@field format sg.Format
---@field is_bound table<sg.Term, true>
---@field positions table<sg.Term, integer>
---@field dissolving table<string, table<sg.Term, boolean>> what is known of choices, by the kind of bag
local Layout = {}
Layout.__index = Layout

---@param count integer
local function check_size(count)
  if count > MOST_LAID_OUT then
    error(("its sums and products have over %d forms; give them fewer alternatives"):format(MOST_LAID_OUT), 0)
  end
end

---@param term table without its place in the list of operands
---@return integer position
function Layout:add(term)
  local pattern = self.pattern
  term.first_operand, term.operand_count = #pattern.operands + 1, #term.operands
  tables.append(pattern.operands, term.operands)
  table.insert(pattern.terms, term)
  check_size(#pattern.terms)
  return #pattern.terms
end

---@param list sg.Term[]
---@return integer[]
function Layout:place_all(list) return tables.map(list, function(term) return self:place(term) end) end

---A term that must be one value keeps its brackets.
---@param term sg.Term
---@param kind string
---@return boolean whether it, or one of its alternatives, adds its operands to a bag of that kind around it
function Layout:dissolves(term, kind)
  if self.is_bound[term] then return false end
  if term.kind ~= "choice" then return BAG_OF_SIGN[term.sign] == kind end
  local known = self.dissolving[kind]
  if known[term] == nil then
    known[term] = false
    for _, alternative in ipairs(term.operands) do
      known[term] = known[term] or self:dissolves(alternative, kind)
    end
  end
  return known[term]
end

---@param term sg.Term
---@param kind string
---@return sg.Bag[] forms what it adds to such a bag, for each choice of its alternatives
function Layout:items_of(term, kind)
  if not self:dissolves(term, kind) then return { { plain = { term }, inverted = {} } } end
  if term.kind ~= "choice" then return self:bags_of(term) end
  local forms = {}
  for _, alternative in ipairs(term.operands) do
    check_size(#tables.append(forms, self:items_of(alternative, kind)))
  end
  return forms
end

---@param term sg.Term with a sign that makes a bag
---@return sg.Bag[] forms
function Layout:bags_of(term)
  local kind, inverts, forms = BAG_OF_SIGN[term.sign], term.sign == "-" or term.sign == "/", {}
  local rights = self:items_of(term.operands[2], kind)
  for _, left in ipairs(self:items_of(term.operands[1], kind)) do
    for _, right in ipairs(rights) do
      forms[#forms + 1] = {
        plain = tables.append(tables.append({}, left.plain), inverts and right.inverted or right.plain),
        inverted = tables.append(tables.append({}, left.inverted), inverts and right.plain or right.inverted),
      }
      check_size(#forms)
    end
  end
  return forms
end

---@param kind string
---@param bag sg.Bag
---@return integer position
function Layout:add_bag(kind, bag)
  local operands = tables.append(self:place_all(bag.plain), self:place_all(bag.inverted))
  if #operands > MOST_BAG_ITEMS then error(("it has a %s of over %d items"):format(kind, MOST_BAG_ITEMS), 0) end
  -- Only where a division could move does it matter whether it rounds.
  local has_test = kind == "product" and #operands > 2
  return self:add({ kind = kind, operands = operands, first_inverted = #bag.plain + 1, has_test = has_test })
end

---@param positions integer[]
---@return integer position
function Layout:add_choice(positions)
  return positions[2] and self:add({ kind = "choice", operands = positions }) or positions[1]
end

---@param term sg.Term
---@return integer position
function Layout:add_any(term)
  if term.kind == "given" then error("expected only its own variables and numbers, got " .. tostring(term.given), 0) end
  local kind = BAG_OF_SIGN[term.sign]
  if kind then
    return self:add_choice(tables.map(self:bags_of(term), function(bag) return self:add_bag(kind, bag) end))
  end
  local operands = self:place_all(term.operands)
  if term.kind == "negation" then
    local function add_call(op) return self:add({ kind = "call", op = op, operands = operands }) end
    return self:add_choice(tables.map(notation_of(self.format).negations, add_call))
  end
  local laid_out = tables.with(term, { operands = operands, has_test = term.attrs ~= nil })
  if term.sign then laid_out.kind = "power" end
  return self:add(laid_out)
end

---@param term sg.Term
---@return integer position
function Layout:place(term)
  if not self.positions[term] then
    self.positions[term] = self:add_any(term)
    self.pattern.terms[self.positions[term]].is_bound = self.is_bound[term]
  end
  return self.positions[term]
end

---@param key string|integer
---@param term sg.Term that has been placed
---@param output integer?
function Layout:capture(key, term, output)
  local capture = { term = self.positions[term], output = output or 1, is_result = math.type(key) ~= nil }
  table.insert(self.pattern.captures, capture)
  table.insert(self.pattern.keys, key)
end

---The sandbox has no `debug`, but this file is outside it.
---@param formula sg.Formula
---@return sg.Term[]
local function variables_of(formula)
  local definition, variables, is_used = debug.getinfo(formula, "u"), {}, {}
  if definition.isvararg then error("expected its function to name its variables, without '...'", 0) end
  for position = 2, definition.nparams do
    local name = debug.getlocal(formula, position) or error("its function has lost the names of its variables", 0)
    if IS_RESERVED[name] then error(("a variable may not be called '%s', as a match has that field"):format(name), 0) end
    if is_used[name] and name ~= "_" then error(("it has two variables called '%s'"):format(name), 0) end
    variables[position - 1], is_used[name] = terms.new({ kind = "variable", name = name }), true
  end
  return variables
end

---@param ... any
---@return sg.Term[]
local function as_results(...)
  local results = table.pack(...)
  for position = 1, math.max(1, results.n) do
    if getmetatable(results[position]) ~= "sg.Term" then
      error(("expected result %d to be a formula of its variables, got %s"):format(position, type(results[position])), 0)
    end
  end
  return results
end

---@param result sg.Term
---@return sg.Term term that is bound for it; another output goes by its node's first
local function term_for(result) return result.kind == "output" and result.operands[1] or result end

---@param layout sg.Layout
---@param variables sg.Term[]
---@param results sg.Term[]
local function add_captures(layout, variables, results)
  for _, variable in ipairs(variables) do
    if layout.positions[variable] then layout:capture(variable.name, variable) end
  end
  for position = results[2] and 1 or 2, #results do
    local term = term_for(results[position])
    if not layout.positions[term] then
      error(("expected result %d to be a part of the first, which must be the last that is computed"):format(position), 0)
    end
    layout:capture(position, term, results[position].output)
  end
end

local compile = {}

---@param name string
---@param pattern any
---@return string? fault
function compile.fault(name, pattern)
  local is_seen = {}
  while type(pattern) == "table" and not is_seen[pattern] do
    local fault = fields.fault(pattern, { match = "function or table", where = "function" })
      or fields.type_fault("match", pattern.match, "function or table")
    if fault then return ("%s: %s"):format(name, fault) end
    is_seen[pattern], pattern = true, pattern.match
  end
  if is_seen[pattern] then return name .. ": expected its match not to be itself" end
  return fields.type_fault(name, pattern, "function or table")
end

---@param pattern sg.Pattern
---@return sg.Formula
function compile.formula_of(pattern)
  if type(pattern) == "table" then return compile.formula_of(pattern.match) end
  return pattern
end

---A pattern's `match` may be another pattern, whose guard then comes first.
---@param pattern sg.Pattern
---@return sg.Guard?
local function guard_of(pattern)
  if type(pattern) ~= "table" then return nil end
  local inner, own = guard_of(pattern.match), pattern.where
  if not (inner and own) then return inner or own end
  return function(match, options)
    local holds, reason = inner(match, options)
    if not holds then return holds, reason end
    return own(match, options)
  end
end

---It raises a message without a place, unless the user's function has failed.
---@param pattern sg.Pattern
---@param format sg.Format
---@return sg.core.Pattern
function compile.pattern(pattern, format)
  local formula = compile.formula_of(pattern)
  local variables = variables_of(formula)
  local results = as_results(formula(terms.op, table.unpack(variables)))
  local is_bound, most_nodes = find_bound_terms(results[1], results[2] and tables.map(results, term_for) or {})
  if most_nodes == 0 then error("expected it to have an operator", 0) end
  local laid_out = { terms = {}, operands = {}, captures = {}, keys = {}, most_nodes = most_nodes, formula = formula }
  laid_out.where = guard_of(pattern)
  local layout = setmetatable({ pattern = laid_out, format = format, is_bound = is_bound, positions = {} }, Layout)
  layout.dissolving = { sum = {}, product = {} }
  layout:place(results[1])
  add_captures(layout, variables, results)
  return laid_out
end

return compile
