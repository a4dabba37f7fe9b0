-- Turns supported_ops into the row of rules that the engine matches operators against.
local core = require("sgengine.core")
local formats = require("sgengine.interfaces.formats")
local spelling = require("sgengine.util.spelling")
local tables = require("sgengine.util.tables")

local op_list = {}

---@param supported_ops table
---@return string? fault
function op_list.fault(supported_ops)
  for _, key in ipairs(tables.sorted_keys(supported_ops)) do
    local entry = supported_ops[key]
    if type(key) ~= "string" then
      if type(entry) ~= "string" then
        return ("expected entry %s of supported_ops to be an operator's name, got %s"):format(key, type(entry))
      end
    elseif type(entry) ~= "function" and type(entry) ~= "boolean" then
      return ("expected supported_ops.%s to be a function or a boolean, got %s"):format(key, type(entry))
    end
  end
  return nil
end

---The first rule that matches decides, so the more particular come first: an operator before a
---group, and an entry with a value before a bare name.
---@param supported_ops table|function
---@return sg.core.Rule[]
function op_list.from(supported_ops)
  if type(supported_ops) == "function" then return { { false, supported_ops } } end
  local ranks = { {}, {}, {}, {} }
  for _, key in ipairs(tables.sorted_keys(supported_ops)) do
    local is_keyed = type(key) == "string"
    local rule = is_keyed and { key, supported_ops[key] } or { supported_ops[key], true }
    table.insert(ranks[(rule[1]:sub(1, 1) == "@" and 2 or 0) + (is_keyed and 1 or 2)], rule)
  end
  local row = {}
  for _, rank in ipairs(ranks) do
    tables.append(row, rank)
  end
  return row
end

---@param chain table
---@param places table<string, string>
local function add_chain(chain, places)
  for _, step in ipairs(chain) do
    for _, name in ipairs(step) do
      places[name] = "patterns"
    end
  end
end

---@param strategy sg.Strategy
---@param graphs sg.Graph[]
---@return table<string, string> places where each operator's name was used
local function used_names(strategy, graphs)
  local places = {}
  for _, graph in ipairs(graphs) do
    for name in pairs(core.take_asked_ops(graph)) do
      places[name] = "node:is"
    end
  end
  for _, field in ipairs({ "trim", "supported_ops" }) do
    if type(strategy[field]) == "table" then
      for _, rule in ipairs(op_list.from(strategy[field])) do
        places[rule[1]] = field
      end
    end
  end
  for _, pattern in ipairs(strategy.patterns or {}) do
    if type(pattern) == "table" then add_chain(pattern, places) end
  end
  return places
end

---@param finder sg.Finder
---@param graph sg.Graph
---@param places table<string, string>
local function add_unknown_calls(finder, graph, places)
  for position, pattern in ipairs(finder.query.patterns) do
    for _, term in ipairs(pattern.terms) do
      if term.op and not formats.any_knows_op(term.op, graph) then places[term.op] = finder.named[position].title end
    end
  end
end

---@param graph sg.Graph
---@param names string[]
---@return boolean
local function has_chain(graph, names)
  for _, first in ipairs(graph.nodes) do
    local node, length = first, 0 ---@type sg.Node|false, integer
    while node and length < #names and core.node_is(node, names[length + 1]) do
      node, length = core.only_reader(node), length + 1
    end
    if length == #names then return true end
  end
  return false
end

---A lone step of operators that follow each other in the model was surely meant as a chain.
---@param strategy sg.Strategy
---@param graph sg.Graph
---@return string[] warnings
local function chain_warnings(strategy, graph)
  local warnings = {}
  for number, pattern in ipairs(strategy.patterns or {}) do
    local step = type(pattern) == "table" and #pattern == 1 and pattern[1]
    if step and step[2] and not (step.as or step.where) and has_chain(graph, step) then
      local warning = 'the operators of pattern %d are alternatives for one node; for a chain, write { { "%s" } }'
      warnings[#warnings + 1] = warning:format(number, table.concat(step, '" }, { "'))
    end
  end
  return warnings
end

---Warns of each name that neither the registry nor the model knows, and of chains that are none.
---@param strategy sg.Strategy
---@param graphs sg.Graph[] that it has just run on
---@param finder sg.Finder? of its formulas
---@return string[]
function op_list.warnings(strategy, graphs, finder)
  local places, warnings = used_names(strategy, graphs), chain_warnings(strategy, graphs[1])
  if finder then add_unknown_calls(finder, graphs[1], places) end
  for _, name in ipairs(tables.sorted_keys(places)) do
    if not core.knows_op(graphs[1], name) then
      local kind = name:sub(1, 1) == "@" and "group" or "operator"
      local known = core.op_spellings(graphs[1])
      local nearest = spelling.nearest(name, known)
      for _, other in ipairs(tables.sorted_keys(known)) do
        if other:match(":(.*)") == name then nearest = other end
      end
      if core.knows_op(graphs[1], "@" .. name) then nearest = "@" .. name end
      warnings[#warnings + 1] = ("unknown %s '%s' in %s%s"):format(kind, name, places[name], spelling.hint(nearest))
    end
  end
  return warnings
end

return op_list
