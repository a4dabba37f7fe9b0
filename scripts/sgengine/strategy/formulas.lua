-- The patterns of a strategy that are formulas: its `kernels`, and those of its `patterns` that are no chains.
local Finder = require("sgengine.patterns.finder")
local chains = require("sgengine.patterns.chains")
local compile = require("sgengine.patterns.compile")
local fields = require("sgengine.util.fields")
local tables = require("sgengine.util.tables")

local formulas = {}

---@class sg.Kernel
---@field name string
---@field nodes sg.Node[]
---@field match sg.Match

---@param entry any of `patterns`
---@return boolean
local function is_formula(entry)
  return type(entry) == "function" or type(entry) == "table" and entry[1] == nil and next(entry) ~= nil
end

---@param list table
---@return string? fault
function formulas.patterns_fault(list)
  if type(next(list)) == "string" then return "expected patterns to be a list; only kernels have names" end
  local fault = fields.list_fault("patterns", list)
  if fault then return fault end
  for number, entry in ipairs(list) do
    if is_formula(entry) then
      fault = compile.fault("pattern " .. number, entry)
    else
      fault = chains.fault(entry, number)
    end
    if fault then return fault end
  end
  return nil
end

---@param kernels table
---@return string? fault
function formulas.kernels_fault(kernels)
  for _, name in ipairs(tables.sorted_keys(kernels)) do
    if type(name) ~= "string" or name == "match" then
      return "expected each kernel to have a name, as in kernels = { Gelu = gelu }"
    end
    local fault = fields.name_fault("a kernel's name", name) or compile.fault("kernels." .. name, kernels[name])
    if fault then return fault end
  end
  return nil
end

---@param strategy sg.Strategy
---@return sg.PatternStep[][]
local function chains_of(strategy)
  return tables.filter(strategy.patterns or {}, function(entry) return not is_formula(entry) end)
end

---@param strategy sg.Strategy
---@param format sg.Format
---@param options table
---@return sg.Finder? finder nil if it has no formulas
function formulas.finder(strategy, format, options)
  local named = {}
  local function add(name, title, pattern)
    named[#named + 1] = { name = name, title = title, pattern = pattern, owner = ("strategy '%s'"):format(strategy.name) }
  end
  for _, name in ipairs(tables.sorted_keys(strategy.kernels or {})) do
    add(name, ("kernel '%s'"):format(name), strategy.kernels[name])
  end
  for number, entry in ipairs(strategy.patterns or {}) do
    if is_formula(entry) then add(number, "pattern " .. number, entry) end
  end
  return named[1] and Finder.new(named, format, options)
end

---@param matches sg.Match[]
---@return (sg.Node|false)[] nodes with false after those of each match
local function as_groups(matches)
  return tables.append_groups({}, tables.map(matches, function(match) return match.nodes end))
end

---@param description sg.core.Stage gets the kernels of this graph
---@param graph sg.Graph
function formulas.find_kernels(description, graph)
  local finder, matches, positions = description.finder, {}, {}
  if finder then matches, positions = finder:find(graph) end
  description.kernels, description.kernel_names = as_groups(matches), {}
  for index, match in ipairs(matches) do
    local name = assert(finder).named[positions[index]].name --[[@as string]]
    description.kernel_names[index] = name
    description.kernel_at[match.output.node] = { name = name, nodes = match.nodes, match = match }
  end
end

---@param matches sg.Match[]
---@return table<sg.Node, sg.Match>
local function owners_of(matches)
  local owners = {}
  for _, match in ipairs(matches) do
    for _, node in ipairs(match.nodes) do
      owners[node] = match
    end
  end
  return owners
end

---@param chain sg.Node[]
---@param owners table<sg.Node, sg.Match>
---@return boolean
local function is_longest(chain, owners)
  for _, node in ipairs(chain) do
    if owners[node] and #owners[node].nodes >= #chain then return false end
  end
  return true
end

---@param matches sg.Match[]
---@param found sg.Node[][] chains
---@return sg.Match[] matches that no longer chain overlaps
local function without_outgrown(matches, found)
  local owners, is_outgrown = owners_of(matches), {}
  for _, chain in ipairs(found) do
    local wins = is_longest(chain, owners)
    for _, node in ipairs(chain) do
      if wins and owners[node] then is_outgrown[owners[node]] = true end
    end
  end
  return tables.filter(matches, function(match) return not is_outgrown[match] end)
end

---A match is a group, so the engine takes all of it with any one node. The chains get the other nodes.
---@param strategy sg.Strategy
---@param description sg.core.Stage
---@param graph sg.Graph
---@param run sg.core.Run
---@return sg.Selector selector
---@return (sg.Node|false)[]? groups
function formulas.selector(strategy, description, graph, run)
  local list, options = chains_of(strategy), description.options
  if not description.finder then return chains.selector(list, options, run, description.labels, {}) end
  local matches = description.finder:find(graph)
  if list[1] and matches[1] then matches = without_outgrown(matches, chains.find(list, options, graph)) end
  for _, match in ipairs(matches) do
    description.match_at[match.output.node] = match
  end
  local owners, is_in_match = owners_of(matches), false
  local others = chains.selector(list, options, run, description.labels, owners)
  local selector = {
    select = function(node)
      is_in_match = owners[node] ~= nil
      if is_in_match or not list[1] then return is_in_match, "in no match" end
      return others.select(node)
    end,
    select_output = list[1] and function(node, reader) return not is_in_match and others.select_output(node, reader) end,
    filter = list[1] and function(nodes)
      if is_in_match then return nodes end
      return others.filter(nodes)
    end,
  }
  return selector, as_groups(matches)
end

return formulas
