-- A finder holds some compiled patterns, and runs the engine's matcher with them on graphs of one format.
local attr_text = require("sgengine.util.attr_text")
local compile = require("sgengine.patterns.compile")
local conditions = require("sgengine.patterns.conditions")
local core = require("sgengine.core")
local failure = require("sgengine.util.failure")
local notation_of = require("sgengine.patterns.notation")
local tables = require("sgengine.util.tables")
local terms = require("sgengine.patterns.terms")

---It also has the value of each variable under its name, and with several results each of those by position.
---@class sg.Match
---@field nodes sg.Node[]
---@field output sg.Value
---@field [string|integer] sg.Value

---@class sg.NamedPattern
---@field pattern sg.Pattern
---@field name string|integer|nil a kernel's, or the position in `patterns`
---@field title string for messages, such as "kernel 'Gelu'"
---@field owner string such as "strategy 'npu'"

---@class sg.core.Query
---@field patterns sg.core.Pattern[]
---@field arithmetic sg.Arithmetic[]
---@field on_error function
---@field tested table<string, sg.Node> for each test, the last node that has passed it
---@field read_scalar fun(operand: sg.Value|sg.Node): number?, number?
---@field test fun(pattern: integer, term: integer, node: sg.Node): any, string?
---@field guard fun(pattern: integer, match: sg.Match): any, string?

---@class sg.Finder
---@field query sg.core.Query
---@field named sg.NamedPattern[]
local Finder = {}
Finder.__index = Finder

local on_error = failure.handler(debug.getinfo(1, "S").source)

---@param named sg.NamedPattern
---@param format sg.Format
---@return sg.core.Pattern
local function compiled(named, format)
  local ok, outcome = xpcall(function()
    local pattern = compile.pattern(named.pattern, format)
    for _, term in ipairs(pattern.terms) do
      local fault = term.attrs and conditions.attrs_fault(term.attrs)
      if fault then error(("op.%s: %s"):format(term.op, fault), 0) end
    end
    return pattern
  end, on_error)
  if ok then return outcome end
  -- After a tail call the formula has no frame, and the message has the place of some caller instead.
  if type(outcome) == "table" and not outcome.frames[1] and type(outcome.value) == "string" then
    outcome.value = outcome.value:gsub("^[^\n]-:%d+: ", "")
  end
  return failure.raise(outcome, compile.formula_of(named.pattern), named.title .. " of " .. named.owner) --[[@as any]]
end

---The engine gives the node where a variable has matched a number that the node holds.
---@param match sg.Match
---@param pattern sg.core.Pattern
---@return sg.Match
local function with_held_numbers(match, pattern)
  for _, key in ipairs(pattern.keys) do
    local holder = match[key] --[[@as any]]
    if getmetatable(holder) == "sg.Node" then match[key] = terms.held_number(holder.meaning.number) end
  end
  return match
end

---A formula has the same call in many of its alternatives, which are tried on one node in turn.
---@param patterns sg.core.Pattern[]
---@return table<sg.core.Term, string> names equal for calls that ask the same of a node
local function name_tests(patterns)
  local names = {}
  for _, pattern in ipairs(patterns) do
    for _, term in ipairs(pattern.terms) do
      local function spell(key)
        local value = term.attrs[key]
        return ("%q %q"):format(key, attr_text.write(value) or tostring(value))
      end
      names[term] = term.attrs and term.op .. table.concat(tables.map(tables.sorted_keys(term.attrs), spell))
    end
  end
  return names
end

---@param pattern sg.core.Pattern
---@param format sg.Format
---@return sg.core.Pattern pattern whose guard asks the format first
local function with_format_guard(pattern, format)
  local fault_of, own = format.match_fault, pattern.where
  if not fault_of then return pattern end
  local function where(match, options)
    local fault = fault_of(match)
    if fault then return false, fault end
    if own then return own(match, options) end
    return true
  end
  return tables.with(pattern, { where = where })
end

---@param named sg.NamedPattern[] of equally large matches that overlap, that of the earlier pattern wins
---@param format sg.Format
---@param options table for the guards
---@return sg.Finder
function Finder.new(named, format, options)
  local patterns = tables.map(named, function(each) return with_format_guard(compiled(each, format), format) end)
  local query = { patterns = patterns, arithmetic = notation_of(format).arithmetic, on_error = on_error }
  local test_of = name_tests(patterns)
  query.read_scalar, query.tested = conditions.scalar, {}

  function query.test(position, term, node)
    local call = patterns[position].terms[term]
    if not call.attrs then return conditions.divides_exactly(node) end
    local test = test_of[call]
    if query.tested[test] == node then return true end
    local holds, reason = conditions.has_attrs(node, call, options)
    query.tested[test] = holds and node or nil
    return holds, reason
  end

  function query.guard(position, match)
    local where = assert(patterns[position].where)
    local holds, reason = where(with_held_numbers(match, patterns[position]), options)
    if type(holds) == "string" then core.note_mistake("answer", where, holds) end
    return holds, reason
  end

  return setmetatable({ query = query, named = named }, Finder)
end

---@param graph sg.Graph
---@param search fun(graph: sg.Graph, query: sg.core.Query, node: sg.Node?): any, any, any, sg.Node?
---@param query sg.core.Query
---@param named sg.NamedPattern[] those of the query
---@param focus sg.Node?
---@return any, any
local function run(graph, search, query, named, focus)
  for test in pairs(query.tested) do
    query.tested[test] = nil -- The graph may have changed since.
  end
  local results = core.call_read_only(graph, function() return { search(graph, query, focus) } end)
  if results[1] then return results[1], results[2] end
  local position, caught, node = results[2], results[3], results[4]
  local title = named[position].title .. " of " .. named[position].owner
  local pattern = query.patterns[position]
  return failure.raise(caught, node and pattern.where or pattern.formula,
    node and ("%s, at %s"):format(title, node) or title)
end

---@param graph sg.Graph
---@return sg.Match[] matches in the graph's order
---@return integer[] positions of their patterns
function Finder:find(graph)
  local matches, positions = run(graph, core.find_matches, self.query, self.named)
  for index, match in ipairs(matches) do
    with_held_numbers(match, self.query.patterns[positions[index]])
  end
  return matches, positions
end

---@param position integer of a pattern
---@param node sg.Node
---@return sg.core.Flaw[] flaws of the closest attempt that reaches the node
---@return sg.Match? attempt
function Finder:near_miss(position, node)
  local query, graph = tables.merge({}, self.query), assert(core.node_place(node))
  query.patterns = { self.query.patterns[position] }
  function query.test(_, ...) return self.query.test(position, ...) end

  function query.guard(_, ...) return self.query.guard(position, ...) end

  return run(graph, core.near_miss, query, { self.named[position] }, node)
end

return Finder
