-- The attributes of TFLite's nodes, which are the options of their operators.
local attr_text = require("sgengine.util.attr_text")
local core = require("sgengine.core")
local fields = require("sgengine.util.fields")
local tables = require("sgengine.util.tables")

local options = {}

-- Any operator may have these, whether the registry knows it or not.
local OWN_TYPES = { custom_options = "string", op_version = "int" }

---@param graph sg.Graph
---@param op string
---@param key string
---@return string?
local function type_of(graph, op, key) return OWN_TYPES[key] or core.param_type(graph, op, key) end

---@param value any
---@param fits fun(item: any): any
---@return boolean
local function is_list_of(value, fits)
  return not fields.list_fault("", value) and #tables.filter(value, fits) == #value
end

local function is_whole(value) return math.type(value) == "integer" end

---@type table<string, fun(value: any): any>
local FITS = {
  boolean = function(value) return type(value) == "boolean" end,
  string = function(value) return type(value) == "string" end,
  int = is_whole,
  float = math.type,
  ints = function(value) return is_list_of(value, is_whole) end,
  floats = function(value) return is_list_of(value, math.type) end,
}

---@param graph sg.Graph
---@param op string
---@param key string
---@param value any
---@return string? bytes for the engine
---@return string? fault
function options.encode(graph, op, key, value)
  local declared = type_of(graph, op, key)
  if declared == "graph" then return nil, ("expected '%s' to be left alone; set_body changes a body"):format(key) end
  if not declared and op == "sgengine:Subgraph" then
    local text, fault = fields.attr_text(("attribute '%s'"):format(key), value)
    return text and core.encode_attr(graph, key, "string", text), fault
  end
  if not declared then
    local advice = core.find_op("tflite:" .. op) and "" or "; a custom operator has only the bytes of custom_options"
    return nil, ("%s has no option '%s'%s"):format(op, key, advice)
  end
  if FITS[declared] and FITS[declared](value) then return core.encode_attr(graph, key, declared, value) end
  if not FITS[declared] and type(value) == "string" and not attr_text.fault(key, value, declared) then
    return core.encode_attr(graph, key, "string", value)
  end
  return nil, ("expected the option '%s' to be %s"):format(key, declared)
end

---@param graph sg.Graph
---@param op string
---@param key string
---@param text string
---@return any value
---@return string type_name
function options.read(graph, op, key, text)
  local declared = type_of(graph, op, key) or "string"
  return attr_text.read(text, declared), declared
end

---@param node sg.Node
---@param key string
---@return string?
function options.change_fault(node, key)
  if core.state_of(node) and not node.inputs[1] then return "its options name a state, and cannot change" end
  if node.attrs.newer_options then return "its options cannot change, as one of them is newer than this sgengine" end
  local is_body = type_of(assert(core.node_place(node)), node.op, key) == "graph"
  return is_body and "expected no body; set_body changes one" or nil
end

---@param node sg.Node
---@param record sg.core.OpRecord?
---@param graph sg.Graph
---@return string[]
function options.faults(node, record, graph)
  if not record or core.fits_body(node) then return {} end
  local faults, least, inputs = {}, core.expected_inputs(node) or 0, node.inputs
  for position = 1, least do
    if not inputs[position] then
      faults[#faults + 1] = ("expected the input '%s'"):format(core.input_role(node, position))
    end
  end
  for _, key in ipairs({ "stride_h", "stride_w", "filter_height", "filter_width" }) do
    local size = core.param_type(graph, node.op, key) and node:param(key)
    faults[#faults + 1] = size and size < 1 and ("expected '%s' to be 1 or more, got %d"):format(key, size) or nil
  end
  local gives_indices = node.op == "ARG_MAX" or node.op == "ARG_MIN"
  if gives_indices and not node:param("output_type"):find("^INT") then
    faults[#faults + 1] = "expected 'output_type' to be INT32 or INT64"
  end
  if node.op == "SOFTMAX" and node:param("beta") == 0 then faults[#faults + 1] = "expected a 'beta', as a rule 1" end
  return faults
end

return options
