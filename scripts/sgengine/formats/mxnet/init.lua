-- MXNet's symbol files, as an sg.Format. What few runs need is required on first use.
local core = require("sgengine.core")
local fields = require("sgengine.util.fields")
local new_format = require("sgengine.interfaces.format")

local function declarations() return (require("sgengine.formats.mxnet.declarations")) end

local function params() return (require("sgengine.formats.mxnet.params")) end

local mxnet = {
  title = "MXNet",
  extension = "json",
  op_authority = "MXNet 1.9.1",
  is_json = true,
  branch_op = "_cond",
  lookup_ops = { Embedding = true, take = true, gather_nd = true, slice = true, slice_axis = true },
  number_shape = { 1 },
  size_remedy = "give the weights with --params, or the inputs' shapes with --shape",
}

function mxnet.add_input(...) return declarations().add_input(...) end

function mxnet.add_weight_input(...) return declarations().add_weight_input(...) end

function mxnet.declare_weight(...) return declarations().declare_weight(...) end

function mxnet.declare_assumed(...) return declarations().declare_assumed(...) end

function mxnet.after_set_attr(...) return declarations().after_set_attr(...) end

function mxnet.type_end(...) return declarations().type_end(...) end

function mxnet.read_params(...) return params().read(...) end

function mxnet.to_params(...) return params().of(...) end

---@param graph sg.Graph
---@return table<string, any>
function mxnet.graph_attrs(graph) return require("sgengine.formats.mxnet.graph_attrs").read(graph) end

---@param graph sg.Graph
---@param key string
---@param value any
---@return string?
function mxnet.set_graph_attr(graph, key, value)
  return require("sgengine.formats.mxnet.graph_attrs").set(graph, key, value)
end

---@return sg.Traits
function mxnet.traits()
  return {
    holds_weights = false,
    keeps_output_names = false,
    fixes_types = false,
    has_constant_nodes = false,
    checks_constant_indices = false,
  }
end

---@param name string
---@return string?
function mxnet.describe_op(name) return require("sgengine.formats.mxnet.descriptions")(name) end

---@param graph sg.Graph
---@return [string, sg.Value[]][]
function mxnet.input_groups(graph)
  local arguments, states = {}, {}
  for _, value in ipairs(graph.inputs) do
    table.insert(value.is_aux and states or arguments, value)
  end
  return { { "Arguments", arguments }, { "Auxiliary states", states } }
end

---@param key string
---@param value any
---@return string? text
---@return string? fault
function mxnet.encode_attr(_, _, key, value) return fields.attr_text(("attribute '%s'"):format(key), value) end

---@param name string
---@param shape sg.Shape
---@return string?
function mxnet.shape_fault(name, shape)
  for _, size in ipairs(shape) do
    if size == 0 then return ("expected the sizes of '%s' to be above 0, which in MXNet means unknown"):format(name) end
  end
  return nil
end

---@param node sg.Node
---@param record sg.core.OpRecord?
---@return string[]
function mxnet.node_faults(node, record) return require("sgengine.formats.mxnet.check")(node, record) end

---@return table
function mxnet.flops() return (require("sgengine.formats.mxnet.flops")) end

---@return sg.MeaningRow[]
function mxnet.meanings() return (require("sgengine.formats.mxnet.meanings")) end

---@return sg.Behaviour
function mxnet.behaviour() return (require("sgengine.formats.mxnet.behaviour")) end

---Without `is_int`, MXNet would round the number for a tensor of integers.
---@param number number
---@return table<string, any>
function mxnet.holding(number) return { scalar = number, is_int = math.type(number) == "integer" } end

---@return sg.BuiltIn[]
function mxnet.built_ins() return (require("sgengine.formats.mxnet.rules")) end

---@param node sg.Node
---@param solver sg.Solver
---@return any[] outputs
---@return any[] inputs
local function through_body(node, _, _, solver)
  return solver:through(core.bodies(node)[1], solver:partial(node.inputs), solver:partial(node.outputs))
end

---@param node sg.Node
---@return function?
function mxnet.body_rule(node) return core.stands_for_body(node) and through_body or nil end

---Without the attributes, MXNet could not infer a piece's shapes and types.
---@param piece sg.Graph
---@param inputs sg.Value[]
---@param stem string
---@return string graph_file
---@return string? params_file
function mxnet.finish_piece(piece, inputs, stem)
  local has_weights = false
  for position, input in ipairs(piece.inputs) do
    declarations().declare(input.node, inputs[position].shape, inputs[position].dtype)
    has_weights = has_weights or core.has_weight(input)
  end
  return stem .. "-symbol.json", has_weights and stem .. "-0000.params" or nil
end

return new_format("mxnet", mxnet)
