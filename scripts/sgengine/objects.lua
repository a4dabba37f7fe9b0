-- The methods and fields of graphs, nodes and subgraphs that are written in Lua. The rest are in
-- bindings/, and scripts/types/objects.lua lists both.
local attr_text = require("sgengine.attr_text")
local core = require("sgengine.core")
local fields = require("sgengine.fields")
local json = require("sgengine.json")

local Graph, Node, Subgraph = core.types["sg.Graph"], core.types["sg.Node"], core.types["sg.Subgraph"]

---@param graph sg.Graph
---@return table<string, any>
function Graph.getters.attrs(graph)
  local attrs, is_json = core.graph_attrs(graph)
  for key in pairs(is_json) do
    attrs[key] = json.decode(attrs[key])
  end
  return attrs
end

---@param graph sg.Graph
---@param path string
function Graph.methods.save(graph, path)
  fields.check_argument("graph:save", "path", path, "string")
  core.save(graph, path)
end

---@param node sg.Node
---@param key string
---@return any
function Node.methods.param(node, key)
  fields.check_argument("node:param", "key", key, "string")
  local text, type_name = core.setting(node, key)
  if text == nil or text == "None" then return nil end
  if not type_name then return text end
  local value = attr_text.read(text, type_name)
  if value == nil then error(("%s: expected %s to be %s, got '%s'"):format(node, key, type_name, text), 2) end
  return value
end

---@param subgraph sg.Subgraph
---@param name string
function Subgraph.setters.name(subgraph, name)
  local fault = fields.text_fault("a subgraph's name", name)
  if fault then error(fault, 3) end
  core.rename_subgraph(subgraph, name)
end
