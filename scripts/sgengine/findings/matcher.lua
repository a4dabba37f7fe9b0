-- Finds the places in one graph where a finding applies.
local core = require("sgengine.core")
local file = require("sgengine.findings.file")
local signature = require("sgengine.findings.signature")
local tables = require("sgengine.util.tables")

---@class sg.FindingMatcher
---@field graph sg.Graph which does not change
---@field keys table<sg.Node, string>
---@field by_op table<string, table<string, sg.Node[]>> and then by the keys of signatures
local Matcher = {}
Matcher.__index = Matcher

---@param graph sg.Graph
---@return sg.FindingMatcher
function Matcher.new(graph) return setmetatable({ graph = graph, keys = {}, by_op = {} }, Matcher) end

---@param op string
---@return sg.Node[]
function Matcher:nodes_of(op)
  local filter = core.op_filter(self.graph, { [op] = true })
  return filter and core.find_nodes(self.graph, filter) or {}
end

---@param wanted sg.FoundNode
---@return sg.Node[]
function Matcher:alike(wanted)
  if not self.by_op[wanted.op] then
    local by_key = {}
    for _, node in ipairs(self:nodes_of(wanted.op)) do
      local key = signature.key(signature.of(node))
      self.keys[node], by_key[key] = key, tables.append(by_key[key] or {}, { node })
    end
    self.by_op[wanted.op] = by_key
  end
  return self.by_op[wanted.op][signature.key(wanted)] or {}
end

---@param wanted sg.FoundNode[]
---@return sg.Node[] nodes with their names and operators
function Matcher:named(wanted)
  local found = {}
  for _, each in ipairs(wanted) do
    for _, node in ipairs(self:nodes_of(each.op)) do
      found[#found + 1] = node.name == each.name and node or nil
    end
  end
  return found
end

---@param node sg.Node
---@return sg.Node[]
function Matcher.producers(node)
  local found = {}
  for _, input in ipairs(node.inputs) do
    found[#found + 1] = input and input.node or nil
  end
  return found
end

---@param node sg.Node
---@return sg.Node[]
function Matcher.readers(node)
  local found = {}
  for _, output in ipairs(node.outputs) do
    tables.append(found, tables.map(output and output.consumers or {}, function(each) return each.node end))
  end
  return found
end

---@param wanted sg.FoundNode
---@param bound sg.Node[]
---@return sg.Node[]
function Matcher:candidates(wanted, bound)
  local alike = self:alike(wanted)
  if not (alike[1] and (wanted.reads or wanted.feeds)) then return alike end
  local near = wanted.reads and Matcher.readers(bound[wanted.reads + 1]) or Matcher.producers(bound[wanted.feeds + 1])
  return tables.filter(near, function(node) return self.keys[node] == self.keys[alike[1]] end)
end

---@param wanted sg.FoundNode[]
---@param bound sg.Node[] for the first of those; it gets the rest
---@param is_gone table<sg.Node, any>
---@return boolean
function Matcher:complete(wanted, bound, is_gone)
  if #bound == #wanted then return true end
  local is_bound = tables.set(bound)
  for _, node in ipairs(self:candidates(wanted[#bound + 1], bound)) do
    if not (is_bound[node] or is_gone[node]) then
      bound[#bound + 1] = node
      if self:complete(wanted, bound, is_gone) then return true end
      bound[#bound] = nil
    end
  end
  return false
end

---@param finding sg.Finding
---@param is_gone table<sg.Node, any> nodes that the device does not get, and so cannot fail with
---@return sg.Node[][] places each with the nodes to leave out first, and then those of `with`
function Matcher:places(finding, is_gone)
  local wanted, places, taken_out = file.all_nodes(finding), {}, setmetatable({}, { __index = is_gone })
  for _, node in ipairs(self:alike(wanted[1])) do
    local bound = { node }
    if self:complete(wanted, bound, taken_out) then
      places[#places + 1] = bound
      tables.merge(taken_out, finding.with and tables.set({ table.unpack(bound, 1, #finding.nodes) }) or {})
    end
  end
  return places
end

---@param finding sg.Finding
---@param is_gone table<sg.Node, any>
---@return sg.Node[]
function Matcher:left_out(finding, is_gone)
  if finding.only_there then return self:named(finding.nodes) end
  local nodes, is_listed = {}, {}
  for _, place in ipairs(self:places(finding, finding.with and is_gone or {})) do
    tables.append_new(nodes, { table.unpack(place, 1, #finding.nodes) }, is_listed)
  end
  return nodes
end

return Matcher
