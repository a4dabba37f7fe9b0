-- The methods and fields of graphs, nodes, values and subgraphs that are written in Lua. The rest are
-- in bindings/, and scripts/types/objects.lua lists both. What few runs need is required on first use.
local attr_text = require("sgengine.util.attr_text")
local attributes = require("sgengine.registry.attributes")
local bodies = require("sgengine.graph.bodies")
local core = require("sgengine.core")
local editing = require("sgengine.graph.editing")
local fields = require("sgengine.util.fields")
local formats = require("sgengine.interfaces.formats")
local inputs = require("sgengine.graph.inputs")
local runtimes = require("sgengine.interfaces.runtimes")
local saving = require("sgengine.graph.saving")
local tables = require("sgengine.util.tables")
local weights = require("sgengine.graph.weights")
require("sgengine.formats")
require("sgengine.runtimes")

local Graph, Node = core.types["sg.Graph"], core.types["sg.Node"]
local Value, Subgraph = core.types["sg.Value"], core.types["sg.Subgraph"]

-- The types serve every load of the module, so their methods find the registry through the graph.
core.shared.attributes, core.shared.find_op = attributes, core.find_op

---@param node sg.Node
---@param aspect sg.Aspect
function core.shared.apply_rule(node, aspect) return require("sgengine.inference").apply_rule(node, aspect) end

tables.merge(Graph.methods, editing.graph)
tables.merge(Graph.methods, inputs)
tables.merge(Node.methods, editing.node)
Graph.methods.save, Graph.methods.set_params = saving.save, weights.set_params
Graph.methods.to_string = saving.to_string
Value.getters.tensor, Value.getters.outer = weights.tensor, bodies.outer_value

---@param value sg.Value
---@return sg.Quantization?
function Value.getters.quantization(value) return require("sgengine.meanings.quantization")(value) end

---@param value sg.Value
---@return sg.Tensor?, string?
function Value.methods.evaluate(value)
  fields.check("value:evaluate", fields.object_fault("its object", value, "sg.Value"))
  return require("sgengine.graph.evaluate")(value)
end

---@param value sg.Value
---@param name string
---@return sg.Value
function Value.methods.rename(value, name)
  fields.check("value:rename",
    fields.object_fault("its object", value, "sg.Value") or fields.text_fault("the name", name))
  local graph = core.value_graph(value) or core.fail("value:rename: expected a value that has not been removed")
  fields.check("value:rename", not graph.traits.keeps_output_names and "expected a format whose values have names")
  fields.check("value:rename", value.node.is_variable and "expected the output of an operator")
  core.rename_value(value, name)
  return value
end

---@param graph sg.Graph
---@return sg.Graph
function Graph.methods.declare_assumed(graph)
  fields.check("graph:declare_assumed", fields.object_fault("its object", graph, "sg.Graph"))
  formats.of(graph).declare_assumed(graph)
  return graph
end

---@param node sg.Node
---@param position integer
---@return sg.Node
function Node.methods.keep_apart(node, position)
  fields.check("node:keep_apart", fields.object_fault("its object", node, "sg.Node"))
  fields.check("node:keep_apart",
    not (math.type(position) and node.inputs[position]) and "expected the position of an input")
  runtimes.of((assert(core.node_place(node)))).keep_apart(node, position)
  return node
end

function Graph.methods.match(...) return require("sgengine.patterns").match(...) end

function Graph.methods.rewrite(...) return require("sgengine.patterns").rewrite(...) end

---@param graph sg.Graph
---@return table<string, any>
function Graph.getters.attrs(graph) return formats.of(graph).graph_attrs(graph) end

---@param graph sg.Graph
---@return sg.Traits
function Graph.getters.traits(graph) return formats.of(graph).traits(graph) end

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
---@return sg.Graph
function Graph.methods.inline(graph)
  fields.check("graph:inline", fields.object_fault("its object", graph, "sg.Graph"))
  return runtimes.of(graph).after_inline(core.inline(graph))
end

---@param graph sg.Graph
---@return table
function Graph.methods.to_json(graph)
  fields.check("graph:to_json", fields.object_fault("its object", graph, "sg.Graph"))
  local format = formats.of(graph)
  fields.check("graph:to_json", not format.is_json and ("%s %s model is not JSON"):format(format.article, format.title))
  return require("sgengine.util.json").decode(graph:to_string())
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
---@return number?
function Node.getters.flops(node) return (require("sgengine.cost.flops").of(node)) end

---@param node sg.Node
---@return integer?
function Node.getters.block(node)
  local graph, position = core.node_place(node)
  if not (graph and position) then return core.fail("expected a node that has not been removed") end
  return require("sgengine.graph.blocks").at(graph, position)
end

---@param node sg.Node
---@return sg.Meaning?
function Node.getters.meaning(node) return require("sgengine.meanings").of(node) end

-- The meanings load at the first call, so a run that asks for none starts sooner.
core.meaning_names()[1] = function(node) return require("sgengine.meanings").name_of(node) end

---@param node sg.Node
---@param given table
---@return boolean is_done
function Node.methods.restate(node, given)
  fields.check("node:restate",
    fields.object_fault("its object", node, "sg.Node") or fields.type_fault("the fields", given, "table"))
  return require("sgengine.meanings").restate(node, given)
end

---@param node sg.Node
---@return sg.Graph[]
function Node.getters.bodies(node)
  local own = core.bodies(node)
  return own and tables.append({}, own) or {}
end

---@param node sg.Node
---@param key string
---@return any
local function param(node, key)
  if type(key) ~= "string" then fields.check_argument("node:param", "key", key, "string") end
  local text, type_name, is_value = core.setting(node, key)
  if is_value then return text end
  if not (text or type_name) then core.note_mistake("param", node, key) end
  if text == nil or text == "None" then return nil end
  if not type_name then return text end
  local value = attr_text.read(text, type_name)
  if value == nil then core.fail(("%s: expected %s to be %s, got '%s'"):format(node, key, type_name, text)) end
  return value
end
Node.methods.param = core.keep_caller(param)

---@param subgraph sg.Subgraph
---@param name string
function Subgraph.setters.name(subgraph, name)
  local fault = fields.text_fault("a subgraph's name", name)
  if fault then core.fail(fault) end
  core.rename_subgraph(subgraph, name)
end

---@param subgraph sg.Subgraph
---@return sg.Kernel[]
function Subgraph.getters.kernels(subgraph)
  local kernel_at, kernels = core.description_of(subgraph).kernel_at, {}
  for _, node in ipairs(subgraph.nodes) do
    kernels[#kernels + 1] = kernel_at[node]
  end
  return kernels
end

---@param subgraph sg.Subgraph
---@return table<string, sg.Node>|sg.Match|nil
function Subgraph.getters.match(subgraph)
  local description, match = core.description_of(subgraph), {}
  local labels = description.labels
  if not labels then return nil end
  for _, node in ipairs(subgraph.nodes) do
    if description.match_at[node] then return description.match_at[node] end
    if labels[node] then match[labels[node]] = match[labels[node]] or node end
  end
  return match
end

function Subgraph.methods.to_graph(subgraph) return require("sgengine.handover.pieces").body_of(subgraph) end

function Subgraph.methods.to_model(subgraph) return require("sgengine.handover.pieces").model_of(subgraph) end
