-- Plain graphs, as an sg.Format. What few runs need is required on first use.
local attr_text = require("sgengine.util.attr_text")
local core = require("sgengine.core")
local fields = require("sgengine.util.fields")
local new_format = require("sgengine.interfaces.format")
local tables = require("sgengine.util.tables")

local plain = {
  title = "plain",
  article = "a",
  extension = "json",
  op_authority = "the registry",
  is_json = true,
  calls_are_known = true,
  has_only_labels = true,
  branch_op = "higher_order.cond",
  lookup_ops = tables.set({ "aten.embedding", "aten.gather", "aten.index", "aten.index_select", "aten.slice" }),
  number_shape = {},
  size_remedy = "give it a dtype and a shape in the file",
}

function plain.flops() return (require("sgengine.formats.plain.flops")) end

function plain.meanings() return (require("sgengine.formats.plain.meanings")) end

function plain.after_assuming(graph, dims) require("sgengine.formats.plain.sizes")(graph, dims) end

---@param name string
---@return string?
function plain.describe_op(name)
  if not core.find_op("plain:" .. name) or not name:find(".", 1, true) then return nil end
  local is_python = name:find("^operator%.") or name:find("^torch%.")
  return is_python and ("Python's function %s."):format(name) or ("PyTorch's operator torch.ops.%s."):format(name)
end

---Nothing runs it, so `verify` has nothing to know.
function plain.behaviour() return { sets = {}, uses = {} } end

---Each value is declared, so no operator needs a rule.
function plain.built_ins() return {} end

---Only the program knows which inputs and attributes its operators may have.
function plain.node_faults() return {} end

function plain.graph_attrs() return {} end

function plain.set_graph_attr() return "a plain graph has no attributes of its own" end

function plain.declare_weight() end

function plain.declare_assumed() end

---@return sg.Traits
function plain.traits()
  return {
    holds_weights = true,
    keeps_output_names = false,
    fixes_types = true,
    has_constant_nodes = false,
    checks_constant_indices = false,
    declares_quantization = true,
  }
end

---@param items any[]
---@return "int"|"float"|"string"|nil type that holds them all
local function common_type(items)
  local found = {}
  for _, item in ipairs(items) do
    found[math.type(item) or type(item)] = true
  end
  local names = table.concat(tables.sorted_keys(found), " ")
  return ({ [""] = "int", integer = "int", float = "float", ["float integer"] = "float", string = "string" })[names]
end

---@param graph sg.Graph
---@param key string
---@param value any
---@return string? bytes for the engine
---@return string? fault
function plain.encode_attr(graph, _, key, value)
  local is_list = not fields.list_fault(key, value)
  local items = is_list and value or { value }
  local type_name = type(value) == "boolean" and "boolean" or common_type(items)
  if not type_name then
    return nil, ("expected '%s' to be a string, a number, a boolean, or a list of strings or of numbers"):format(key)
  end
  for _, item in ipairs(type_name == "string" and items or {}) do
    if not utf8.len(item) then return nil, ("expected '%s' to be UTF-8, as a plain graph is JSON"):format(key) end
  end
  return core.encode_attr(graph, key, is_list and type_name .. "s" or type_name, value)
end

---@param text string
---@return any value
function plain.read_attr(_, _, _, text)
  if text == "true" or text == "false" then return text == "true" end
  return attr_text.read(text, text:find("^[[(]") and "list" or "number") or text
end

---@param node sg.Node
---@return function?
function plain.body_rule(node)
  return core.fits_body(node) and function(_, _, _, solver)
    return (solver:through(node.bodies[1], solver:partial(node.inputs), {}))
  end or nil
end

---@param graph sg.Graph
---@return [string, sg.Value[]][]
function plain.input_groups(graph)
  return { { "Inputs", tables.filter(graph.inputs, function(value) return not core.has_weight(value) end) } }
end

function plain.add_input(...) return require("sgengine.graph.declared_input")(...) end

---@param graph sg.Graph
---@param name string
---@param waiting sg.Node?
---@return sg.Node
function plain.add_weight_input(graph, name, _, waiting) return waiting or graph:add_node(name, "null") end

---@param value sg.Value
---@param given sg.Quantization
---@return sg.Value
function plain.quantize(value, given)
  if given.block_size then error("expected no block_size; only a file can give a plain graph that", 0) end
  return require("sgengine.graph.declare_scales")(value, given, "float64")
end

---@param inner sg.Value
---@param outer sg.Value
---@param is_input boolean
---@return "type"|nil unknown
function plain.type_end(inner, outer, is_input)
  if core.has_weight(inner) then return nil end
  core.copy_declaration(inner, outer)
  if is_input and outer.tensor then core.set_weight(inner, outer.tensor, false, false) end
  return not outer.dtype and "type" or nil
end

---@param stem string
---@return string
function plain.finish_piece(_, _, stem) return stem .. ".json" end

function plain.match_fault(match) return require("sgengine.formats.plain.writes")(match) end

return new_format("plain", plain)
