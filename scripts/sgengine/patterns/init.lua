-- graph:match and graph:rewrite.
local Finder = require("sgengine.patterns.finder")
local build = require("sgengine.patterns.build")
local compile = require("sgengine.patterns.compile")
local core = require("sgengine.core")
local fields = require("sgengine.util.fields")
local formats = require("sgengine.formats")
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

---A variable may be the output of a match that has been replaced since.
---@param match sg.Match
---@param successors table<sg.Value, sg.Value>
local function follow_replacements(match, successors)
  for key, value in pairs(match) do
    while successors[value] do
      value = successors[value]
    end
    match[key] = value
  end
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

---@param graph sg.Graph
---@param match sg.Match
---@param successors table<sg.Value, sg.Value>
---@param first any
---@param ... any
---@return boolean is_replaced
local function replace(graph, match, successors, first, ...)
  if not first then return false end
  local given, olds, results = table.pack(first, ...), {}, {}
  for position = 1, given.n do
    local old = position == 1 and match.output or match[position]
    if given[position] and old then
      olds[#olds + 1], results[#results + 1] = old, terms.of(given[position], "the replacement")
    end
  end
  for position, new in ipairs(build(graph, match, results)) do
    if new ~= olds[position] then
      graph:replace(olds[position], new)
      successors[olds[position]] = new
    end
  end
  remove_unread(match)
  return true
end

---@param graph sg.Graph
---@param pattern sg.Pattern
---@param replacement sg.Replacement
---@param options table? for its guards
---@return integer count of the matches that were replaced
function patterns.rewrite(graph, pattern, replacement, options)
  local finder = patterns.finder("graph:rewrite", graph, pattern, options)
  fields.check_argument("graph:rewrite", "the replacement", replacement, "function")
  local count, successors = 0, {}
  for _, match in ipairs((finder:find(graph))) do
    follow_replacements(match, successors)
    if replace(graph, match, successors, replacement(terms.op, match)) then count = count + 1 end
  end
  return count
end

return patterns
