-- Finds a format's table, which format.lua describes, and makes empty graphs.
local core = require("sgengine.core")
local fields = require("sgengine.util.fields")
local tables = require("sgengine.util.tables")

local formats = {}

---@type table<string, sg.Format>
local loaded = {}

---This folder may not import the formats, so formats/init.lua sets this.
---@type fun(name: string): sg.Format
formats.load = nil

---@param name string
---@return sg.Format
function formats.named(name)
  loaded[name] = loaded[name] or formats.load(name)
  return loaded[name]
end

---@param graph sg.Graph
---@return sg.Format
function formats.of(graph) return loaded[graph.format] or formats.named(graph.format) end

---@return sg.Format[] formats from the default
function formats.all() return tables.map(core.format_names(), formats.named) end

---@return sg.Format
function formats.default() return formats.named(core.format_names()[1]) end

---@param path string
---@return boolean
function formats.is_model_path(path)
  local extension = path:match("%.(%w+)$")
  if extension == nil or extension == "lua" then return false end
  for _, format in ipairs(formats.all()) do
    if format.extension == extension then return true end
  end
  return false
end

---@param graph sg.Graph
---@return fun(node: sg.Node): string[] faults_of one of its nodes, bodies aside
function formats.node_checker(graph)
  local find_op, node_faults, records = core.shared_of(graph).find_op, formats.of(graph).node_faults, {}
  return function(node)
    local op = core.op_key(node)
    if records[op] == nil then records[op] = find_op(op) or false end
    return node_faults(node, records[op] or nil, graph)
  end
end

---@class sg.GraphSettings
---@field format? string as `graph.format` has it
---@field opset? integer for a format that has opsets

---@param settings sg.GraphSettings
---@return sg.Format? format the first that fits them
local function choose(settings)
  for _, format in ipairs(formats.all()) do
    if (settings.format or format.name) == format.name and (format.opsets or not settings.opset) then return format end
  end
  return nil
end

---@return string
local function choices()
  local function describe(format) return ("'%s'%s"):format(format.name, format.opsets and "" or " without an opset") end
  return table.concat(tables.map(formats.all(), describe), ", or ")
end

---@param caller string
---@param settings? sg.GraphSettings
---@return sg.Graph
function formats.new_graph(caller, settings)
  fields.check_settings(caller, settings, { format = "string", opset = "number" })
  settings = settings or {}
  local format = choose(settings) or core.fail(("%s: expected the format %s"):format(caller, choices()))
  if not format.opsets then return core.new_graph(format.name) end
  local opset, newest = math.tointeger(settings.opset or format.opsets.default) or 0, format.opsets.newest
  fields.check(caller, (opset < 1 or opset > newest) and "expected an opset from 1 to " .. newest)
  return core.new_graph(format.name, opset)
end

---@param format sg.Format
---@return table<string, true> names of the registry's operators and groups
function formats.op_spellings(format) return core.op_spellings(formats.new_graph("", { format = format.name })) end

---@param format sg.Format
---@param op string as the registry names it
---@param groups string[]
---@return sg.FlopsRule|number|nil rule its own, or else that of its first group that has one
function formats.flops_rule(format, op, groups)
  local rules = format.flops()
  local rule = rules[op]
  for _, group in ipairs(groups) do
    rule = rule or rules["@" .. group]
  end
  return rule
end

---A pattern may name the operators of several formats, so only a name that none has is a mistake.
---@param spelling string
---@param graph sg.Graph
---@return boolean whether the graph has that operator, or the registry has it for any format
function formats.any_knows_op(spelling, graph)
  for _, name in ipairs(core.format_names()) do
    if core.find_op(name .. ":" .. spelling) then return true end
  end
  return core.knows_op(graph, spelling)
end

return formats
