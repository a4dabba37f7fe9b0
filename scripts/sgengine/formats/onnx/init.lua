-- ONNX files, as an sg.Format. What few runs need is required on first use.
local attrs = require("sgengine.formats.onnx.attrs")
local core = require("sgengine.core")
local new_format = require("sgengine.interfaces.format")
local tables = require("sgengine.util.tables")

local onnx = {
  title = "ONNX",
  extension = "onnx",
  op_authority = "the registry",
  opsets = { default = 17, newest = 127 },
  calls_are_known = true,
  has_functions = true,
  shares_weights = true,
  weight_openers = { DequantizeLinear = true, ["com.microsoft:DequantizeLinear"] = true },
  branch_op = "If",
  lookup_ops = { Gather = true, GatherElements = true, GatherND = true, Slice = true },
  ranks_by_sizes = function(node) return node.op == "Squeeze" and not (node.inputs[2] or node.attrs.axes) end,
  number_shape = {},
  size_remedy = "record it for --shapes",
  encode_attr = attrs.encode,
  read_attr = attrs.read,
}

local function check() return require("sgengine.formats.onnx.check") end
local function output_names() return require("sgengine.formats.onnx.output_names") end
local function declarations() return require("sgengine.formats.onnx.declarations") end

---@param graph sg.Graph
---@return table<string, any>
function onnx.graph_attrs(graph)
  local opset, ir_version = core.versions(graph)
  return { opset = opset, ir_version = ir_version }
end

---Before opset 9, a Constant can hold only floats.
---@param graph sg.Graph
---@return sg.Traits
function onnx.traits(graph)
  local traits = { holds_weights = true, keeps_output_names = true, fixes_types = true }
  local opset = core.versions(graph)
  traits.has_constant_nodes, traits.checks_constant_indices = opset >= 9, opset < 11
  return traits
end

---@param graph sg.Graph
---@param name string
---@param tensor sg.Tensor
---@return sg.Value
function onnx.add_constant(graph, name, tensor)
  local node = graph:add_node(name, "Constant", {}, { value = tensor })
  return node.outputs[1]
end

---@param value sg.Value
---@param quantization sg.Quantization
---@return sg.Value
function onnx.quantize(value, quantization) return require("sgengine.formats.onnx.dequantizer")(value, quantization) end

---@return string
function onnx.set_graph_attr() return "an ONNX model has only an opset and an ir_version, which its nodes depend on" end

---@param name string
---@return string?
function onnx.describe_op(name) return require("sgengine.formats.onnx.descriptions")[name] end

---@param graph sg.Graph
---@return string
function onnx.versions(graph) return ("Opset %d, IR version %d"):format(core.versions(graph)) end

---@param graph sg.Graph
---@return [string, sg.Value[]][]
function onnx.input_groups(graph)
  local function is_data(value) return not (value.is_aux or core.has_weight(value)) end
  return { { "Inputs", tables.filter(graph.inputs, is_data) } }
end

---@param node sg.Node
---@return sg.Tensor?
function onnx.own_tensor(node) return node.op == "Constant" and attrs.constant(node) or nil end

---An attribute that holds a body reads as that body's position.
---@param node sg.Node
---@param key string
---@return string?
function onnx.attr_fault(node, key)
  if not core.bodies(node) or core.fits_body(node) then return nil end
  local value, type_name = core.setting(node, key)
  return math.type(value) and type_name ~= "int" and "expected no body; set_body changes one" or nil
end

---@param node sg.Node
---@return string?
function onnx.input_count_fault(node)
  return core.bodies(node) and "expected a node with a body to keep its number of inputs"
end

function onnx.add_input(...) return require("sgengine.graph.declared_input")(...) end

---@param variable sg.Value
---@param tensor sg.Tensor
function onnx.declare_weight(variable, tensor) core.declare(variable, tensor.shape, tensor.dtype) end

---@param graph sg.Graph
---@param name string
---@param tensor sg.Tensor
---@param waiting sg.Node?
---@return sg.Node
function onnx.add_weight_input(graph, name, tensor, waiting)
  local node = waiting or graph:add_node(name, "null")
  onnx.declare_weight(node.outputs[1], tensor)
  return node
end

---@param graph sg.Graph
---@param outputs sg.Value[]
function onnx.after_set_outputs(graph, outputs) declarations().declare_outputs(graph, outputs) end

---@param graph sg.Graph
---@param before sg.Graph
function onnx.after_pass(graph, before) declarations().refresh(graph, before) end

---@param graph sg.Graph
function onnx.declare_assumed(graph) declarations().declare_assumed(graph) end

---@param old sg.Value
---@param new sg.Value
---@return function?
function onnx.before_replace(old, new)
  local is_known, is_provisional = core.is_known(new.node)
  if is_provisional or not is_known then declarations().pass_on(old, new) end
  local graph = old.is_output and not old.node.is_variable and core.value_graph(old)
  local follows_values = graph and core.has_new_outputs(graph) and core.value_graph(new) == graph
  return graph and follows_values and output_names().keep_through_replace(graph, old) or nil
end

---@param graph sg.Graph
---@param outputs sg.Value[]
function onnx.before_set_outputs(graph, outputs) output_names().keep_through_set(graph, outputs) end

---@param value sg.Value
---@param original sg.Value
function onnx.keep_type(value, original) declarations().keep_type(value, original) end

---@param node sg.Node
---@return string?
function onnx.file_fault(node) return check().import_fault(node) end

---@param node sg.Node
---@return string?
function onnx.node_warning(node) return check().warning(node) end

---@param node sg.Node
---@param record sg.core.OpRecord?
---@param graph sg.Graph
---@return string[]
function onnx.node_faults(node, record, graph)
  if not record or core.fits_body(node) then return {} end
  if node.op == "sgengine:Subgraph" and not core.is_call(node) then
    return { "expected a subgraph node to have a body, which add_node cannot give it" }
  end
  return check().faults(node, record, graph)
end

---@param graph sg.Graph
---@return string[]
function onnx.graph_faults(graph) return declarations().faults(graph) end

---@return table
function onnx.flops() return (require("sgengine.formats.onnx.flops")) end

---@return sg.MeaningRow[]
function onnx.meanings() return (require("sgengine.formats.onnx.meanings")) end

---@return sg.Behaviour
function onnx.behaviour() return (require("sgengine.formats.onnx.behaviour")) end

---@return sg.BuiltIn[]
function onnx.built_ins() return (require("sgengine.formats.onnx.rules")) end

---@return function
function onnx.body_rule() return (require("sgengine.formats.onnx.rules.bodies")) end

---@param node sg.Node
---@param aspect sg.Aspect
---@return function?
function onnx.fallback_rule(node, aspect)
  if core.is_call(node) then return nil end
  if aspect == "dtype" then return require("sgengine.formats.onnx.rules.schema_types").runtime_rule(node) end
  local shape_rule = require("sgengine.formats.onnx.rules.runtime_shapes")[core.op_key(node)]
  return shape_rule and require("sgengine.formats.onnx.rules.shapes").for_registry(shape_rule)
end

---@return table<sg.Aspect, table<string, any>>
function onnx.fallback_ops()
  return {
    shape = require("sgengine.formats.onnx.rules.runtime_shapes"),
    dtype = require("sgengine.formats.onnx.rules.runtime_types"),
  }
end

---@return sg.Evaluator
function onnx.evaluator() return (require("sgengine.formats.onnx.evaluate")) end

---A branch or a loop may be wrong for shapes that never take it.
---@param graph sg.Graph
---@return boolean
function onnx.excuses_mismatch(graph)
  local owner = core.body_owner(graph)
  if not owner then return false end
  return not core.fits_body(owner) or onnx.excuses_mismatch((assert(core.node_place(owner))))
end

---@param inner sg.Value
---@param outer sg.Value
---@param is_input boolean
---@return "type"|"rank"|nil unknown what the checker will miss
function onnx.type_end(inner, outer, is_input)
  if is_input and core.has_weight(inner) then return nil end
  local tensor = is_input and outer.tensor
  if tensor then return core.set_weight(inner, tensor, false, false) end
  local dtype, shape = outer.dtype, outer.shape
  if dtype and core.dtype_class(dtype) ~= "container" then
    core.declare(inner, shape, dtype)
    return not shape and "rank" or nil
  end
  core.copy_declaration(inner, outer)
  local full_type = dtype and not core.declared_type(inner) and core.full_fact(outer, "dtype")
  if full_type and full_type ~= dtype then core.declare(inner, nil, full_type) end
  return not core.declared_type(inner) and "type" or nil
end

---@param stem string
---@return string
function onnx.finish_piece(_, _, stem) return stem .. ".onnx" end

return new_format("onnx", onnx)
