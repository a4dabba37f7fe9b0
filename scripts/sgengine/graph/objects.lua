-- The methods and fields of graphs, nodes, values and subgraphs that are written in Lua. The rest are
-- in bindings/, and scripts/types/objects.lua lists both. What few runs need is required on first use.
local attr_text = require("sgengine.util.attr_text")
local attributes = require("sgengine.registry.attributes")
local bodies = require("sgengine.graph.bodies")
local core = require("sgengine.core")
local editing = require("sgengine.graph.editing")
local fields = require("sgengine.util.fields")
local json = require("sgengine.util.json")
local saving = require("sgengine.graph.saving")
local tables = require("sgengine.util.tables")
local weights = require("sgengine.graph.weights")

local Graph, Node = core.types["sg.Graph"], core.types["sg.Node"]
local Value, Subgraph = core.types["sg.Value"], core.types["sg.Subgraph"]

-- The types serve every load of the module, so their methods find the registry through the graph.
core.shared.attributes, core.shared.find_op = attributes, core.find_op

tables.merge(Graph.methods, editing.graph)
tables.merge(Node.methods, editing.node)
Graph.methods.save, Graph.methods.set_params = saving.save, weights.set_params
Value.getters.tensor = weights.tensor

---@param graph sg.Graph
---@return table<string, any>
function Graph.getters.attrs(graph)
  if graph.format == "onnx" then
    local opset, ir_version = core.onnx_versions(graph)
    return { opset = opset, ir_version = ir_version }
  end
  local attrs, is_json = core.graph_attrs(graph)
  for key in pairs(is_json) do
    attrs[key] = json.decode(attrs[key])
  end
  return attrs
end

---@param graph sg.Graph
---@param key string
---@return any
function Graph.methods.get_attr(graph, key)
  fields.check_argument("graph:get_attr", "key", key, "string")
  return graph.attrs[key]
end

---@param graph sg.Graph
---@param visit fun(node: sg.Node)
function Graph.methods.dfs(graph, visit)
  fields.check_argument("graph:dfs", "its argument", visit, "function")
  for _, node in ipairs(graph:topological_sort()) do
    if core.node_place(node) then visit(node) end
  end
end

---@param graph sg.Graph
---@return table
function Graph.methods.to_json(graph)
  fields.check("graph:to_json", fields.object_fault("its object", graph, "sg.Graph"))
  fields.check("graph:to_json", graph.format == "onnx" and "an ONNX model is not JSON")
  return json.decode(graph:to_string())
end

---@param graph sg.Graph
---@param indent? integer
function Graph.methods.print(graph, indent)
  fields.check("graph:print", math.type(indent or 0) ~= "integer" and "expected a whole number of spaces" or nil)
  require("sgengine.graph.listing")(graph, indent or 0)
end

---@param graph sg.Graph
---@return string[] faults
function Graph.methods.check(graph)
  fields.check("graph:check", fields.object_fault("its object", graph, "sg.Graph"))
  return (require("sgengine.graph.check").graph(graph))
end

---@param node sg.Node
---@return sg.Graph[]
function Node.getters.bodies(node) return tables.append({}, bodies.of(node)) end

---@param node sg.Node
---@param key string
---@return any
function Node.methods.param(node, key)
  fields.check_argument("node:param", "key", key, "string")
  local text, type_name, is_value = core.setting(node, key)
  if is_value then return text end
  if text == nil or text == "None" then return nil end
  if not type_name then return text end
  local value = attr_text.read(text, type_name)
  if value == nil then core.fail(("%s: expected %s to be %s, got '%s'"):format(node, key, type_name, text)) end
  return value
end

---@param value sg.Value
---@return sg.Shape?
function Value.getters.shape(value) return require("sgengine.inference").get(value, "shape") end

---@param value sg.Value
---@return string?
function Value.getters.dtype(value) return require("sgengine.inference").get(value, "dtype") end

---@param value sg.Value
---@return boolean
function Value.getters.is_constant(value) return require("sgengine.inference").get(value, "kind") == "constant" end

---@param node sg.Node
---@return "constant"|"shape"|"data"
function Node.getters.kind(node)
  local inference, kind = require("sgengine.inference"), "constant"
  for _, value in ipairs(node.outputs) do
    if value then kind = require("sgengine.inference.kinds").join(kind, inference.get(value, "kind") or "data") end
  end
  return kind
end

local _, BITS = core.onnx_types()

---@param value sg.Value
---@return number? bytes a float if no integer could hold it
function Value.getters.bytes(value)
  local shape, dtype = value.shape, value.dtype
  if not shape or (BITS[dtype] or 0) == 0 then return nil end
  local bytes = BITS[dtype] / 8
  for _, size in ipairs(shape) do
    if type(size) == "string" then return nil end
    bytes = bytes * size
  end
  return math.ceil(bytes)
end

---@param subgraph sg.Subgraph
---@param name string
function Subgraph.setters.name(subgraph, name)
  local fault = fields.text_fault("a subgraph's name", name)
  if fault then core.fail(fault) end
  core.rename_subgraph(subgraph, name)
end

---@param subgraph sg.Subgraph
---@return table<string, sg.Node>?
function Subgraph.getters.match(subgraph)
  local labels, match = core.description_of(subgraph).labels, {}
  if not labels then return nil end
  for _, node in ipairs(subgraph.nodes) do
    if labels[node] then match[labels[node]] = match[labels[node]] or node end
  end
  return match
end

---Its inputs know what the values that they stand for know.
---@param subgraph sg.Subgraph
---@return sg.Graph
function Subgraph.methods.to_graph(subgraph)
  local body, outers = core.piece(subgraph, {})
  local inputs = body.inputs
  if body.format == "onnx" then require("sgengine.formats.onnx.piece").describe(body, outers, subgraph.outputs) end
  for position, outer in ipairs(body.format == "mxnet" and outers or {}) do
    local shape, dtype, tensor = outer.shape, outer.dtype, outer.tensor
    -- A shape without a type would be taken for float32.
    if dtype then core.state_type(inputs[position], shape, dtype) end
    if tensor then core.set_weight(inputs[position], tensor, outer.is_aux, select(2, core.weight(outer))) end
  end
  return body
end
