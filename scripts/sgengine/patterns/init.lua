-- graph:match and graph:rewrite.
local Finder = require("sgengine.patterns.finder")
local build = require("sgengine.patterns.build")
local compile = require("sgengine.patterns.compile")
local core = require("sgengine.core")
local fields = require("sgengine.util.fields")
local formats = require("sgengine.interfaces.formats")
local tables = require("sgengine.util.tables")
local terms = require("sgengine.patterns.terms")

---@alias sg.Replacement fun(op: sg.Operators, match: sg.Match): any, ...

local patterns = {}

---@param caller string
---@param graph sg.Graph
---@param pattern sg.Pattern
---@param options table?
---@return sg.Finder
function patterns.finder(caller, graph, pattern, options)
  fields.check(caller, fields.object_fault("the graph", graph, "sg.Graph") or compile.fault("the pattern", pattern))
  fields.check_argument(caller, "the options", options or {}, "table")
  return Finder.new({ { pattern = pattern, title = "the pattern", owner = caller } }, formats.of(graph), options or {})
end

---@param graph sg.Graph
---@param pattern sg.Pattern
---@param options table? for its guards
---@return sg.Match[]
function patterns.match(graph, pattern, options)
  return (patterns.finder("graph:match", graph, pattern, options):find(graph))
end

---@param node sg.Node
---@return boolean
local function is_unread(node)
  for _, output in ipairs(node.outputs) do
    if output and (output.consumer_count > 0 or output.is_output) then return false end
  end
  return true
end

---Removes the match's nodes that nothing reads now, and the nodes that held its numbers.
---@param match sg.Match
local function remove_unread(match)
  local is_member, stack = tables.set(match.nodes), tables.append({}, match.nodes)
  while stack[1] do
    local node = table.remove(stack)
    if not node.is_removed and is_unread(node) then
      for _, input in ipairs(node.inputs) do
        local producer = input and input.node
        if producer and (is_member[producer] or not producer.is_variable and core.input_count(producer) == 0) then
          stack[#stack + 1] = producer
        end
      end
      core.remove_node(node)
    end
  end
end

---What one match is replaced with. Its new nodes are in the graph, but nothing reads them yet.
---@alias sg.Substitution { match: sg.Match, olds: sg.Value[], news: sg.Value[] }

---@param graph sg.Graph
---@param match sg.Match
---@param first any
---@param ... any
---@return sg.Substitution?
local function substitution_for(graph, match, first, ...)
  if not first then return nil end
  local given, olds, results = table.pack(first, ...), {}, {}
  for position = 1, given.n do
    local old = position == 1 and match.output or match[position]
    if given[position] and old then
      olds[#olds + 1], results[#results + 1] = old, terms.of(given[position], "the replacement")
    end
  end
  return { match = match, olds = olds, news = build(graph, match, results) }
end

---@param graph sg.Graph
---@param count integer of the nodes that it had; the new ones come after those
local function remove_added(graph, count)
  local nodes = graph.nodes
  for position = #nodes, count + 1, -1 do
    if is_unread(nodes[position]) then core.remove_node(nodes[position]) end
  end
end

---All replacements are built before any is wired in, so an error in one leaves the graph as it was.
---@param graph sg.Graph
---@param matches sg.Match[]
---@param replacement sg.Replacement
---@return sg.Substitution[]
local function build_all(graph, matches, replacement)
  local substitutions, count = {}, graph:size()
  local _ <close> = setmetatable({}, { __close = function(_, fault) if fault then remove_added(graph, count) end end })
  for _, match in ipairs(matches) do
    substitutions[#substitutions + 1] = substitution_for(graph, match, replacement(terms.op, match))
  end
  return substitutions
end

---@param graph sg.Graph
---@param substitution sg.Substitution
---@param successors table<sg.Value, sg.Value> a new value may be the output of a match that has been replaced since
local function wire_in(graph, substitution, successors)
  for position, old in ipairs(substitution.olds) do
    local new = substitution.news[position]
    while successors[new] do
      new = successors[new]
    end
    if new ~= old then
      graph:replace(old, new)
      successors[old] = new
    end
  end
  remove_unread(substitution.match)
end

---@param graph sg.Graph
---@param pattern sg.Pattern
---@param replacement sg.Replacement
---@param options table? for its guards
---@return integer count of the matches that were replaced
function patterns.rewrite(graph, pattern, replacement, options)
  local finder = patterns.finder("graph:rewrite", graph, pattern, options)
  fields.check_argument("graph:rewrite", "the replacement", replacement, "function")
  local substitutions, successors = build_all(graph, (finder:find(graph)), replacement), {}
  for _, substitution in ipairs(substitutions) do
    wire_in(graph, substitution, successors)
  end
  return #substitutions
end

return patterns
