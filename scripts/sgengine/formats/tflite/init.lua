-- TFLite files, as an sg.Format. What few runs need is required on first use.
local core = require("sgengine.core")
local new_format = require("sgengine.interfaces.format")
local tables = require("sgengine.util.tables")

local tflite = {
  title = "TFLite",
  article = "a",
  extension = "tflite",
  op_authority = "TFLite's schema",
  calls_are_known = true,
  has_only_labels = true,
  plans_by_declarations = true,
  branch_op = "IF",
  lookup_ops = { EMBEDDING_LOOKUP = true, GATHER = true, GATHER_ND = true, SLICE = true, STRIDED_SLICE = true },
  weight_openers = { DENSIFY = true, DEQUANTIZE = true },
  number_shape = {},
  size_remedy = "record it for --shapes",
}

local function options() return require("sgengine.formats.tflite.options") end
local function declarations() return require("sgengine.formats.tflite.declarations") end

function tflite.encode_attr(...) return options().encode(...) end

function tflite.read_attr(...) return options().read(...) end

function tflite.attr_fault(...) return options().change_fault(...) end

function tflite.node_faults(...) return options().faults(...) end

function tflite.add_input(graph, name, shape, dtype)
  return require("sgengine.graph.declared_input")(graph, name, shape, dtype or "float32")
end

function tflite.quantize(...) return declarations().quantize(...) end

function tflite.before_replace(...) return declarations().pass_on(...) end

function tflite.before_set_input(...) declarations().note_input(...) end

function tflite.after_pass(graph)
  declarations().refresh(graph)
  declarations().check_edits(graph)
end

function tflite.finish_notation(graph) declarations().guess_scales(graph) end

---@param value sg.Value
---@return boolean
function tflite.is_state(value) return value.is_aux or core.declared_type(value) == "resource" end

function tflite.after_set_outputs(graph) declarations().refresh(graph) end

function tflite.declare_assumed(graph) declarations().declare_assumed(graph) end

function tflite.graph_faults(graph) return declarations().faults(graph) end

function tflite.describe_op(name) return require("sgengine.formats.tflite.descriptions")[name] end

function tflite.flops() return (require("sgengine.formats.tflite.flops")) end

function tflite.meanings() return (require("sgengine.formats.tflite.meanings")) end

function tflite.behaviour() return (require("sgengine.formats.tflite.behaviour")) end

function tflite.built_ins() return (require("sgengine.formats.tflite.rules")) end

function tflite.body_rule() return (require("sgengine.formats.tflite.rules.bodies")) end

---@param graph sg.Graph
---@return table<string, any>
function tflite.graph_attrs(graph) return { version = (select(2, core.versions(graph))) } end

---@return string
function tflite.set_graph_attr() return "a TFLite model has only the version of its schema, which is fixed" end

---@return sg.Traits
function tflite.traits()
  local traits = { holds_weights = true, keeps_output_names = true, fixes_types = true, declares_quantization = true }
  traits.has_constant_nodes, traits.checks_constant_indices = false, false
  return traits
end

---@param graph sg.Graph
---@return [string, sg.Value[]][]
function tflite.input_groups(graph)
  return { { "Inputs", tables.filter(graph.inputs, function(value) return not core.has_weight(value) end) } }
end

---@param node sg.Node
---@return string?
function tflite.input_count_fault(node)
  return core.bodies(node) and "expected a node with a body to keep its number of inputs"
end

---A weight has its own type and shape.
function tflite.declare_weight() end

---@param graph sg.Graph
---@param name string
---@param waiting sg.Node?
---@return sg.Node
function tflite.add_weight_input(graph, name, _, waiting) return waiting or graph:add_node(name, "null") end

---The declaration has the value's quantization too.
---@param inner sg.Value
---@param outer sg.Value
---@param is_input boolean
---@return "type"|nil unknown
function tflite.type_end(inner, outer, is_input)
  if is_input and core.has_weight(inner) then return nil end
  core.copy_declaration(inner, outer)
  local tensor = is_input and outer.tensor
  if tensor then return core.set_weight(inner, tensor, false, false) end
  if not core.declared_type(inner) and outer.dtype then core.declare(inner, outer.shape, outer.dtype) end
  return not core.declared_type(inner) and "type" or nil
end

---@param stem string
---@return string
function tflite.finish_piece(_, _, stem) return stem .. ".tflite" end

return new_format("tflite", tflite)
