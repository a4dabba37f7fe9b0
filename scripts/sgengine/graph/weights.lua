-- Reads weights, and gives them to a graph.
local bodies = require("sgengine.graph.bodies")
local core = require("sgengine.core")
local fields = require("sgengine.util.fields")
local formats = require("sgengine.interfaces.formats")
local spelling = require("sgengine.util.spelling")
local tables = require("sgengine.util.tables")

local weights = {}

---@param value sg.Value
---@return sg.Tensor?
function weights.tensor(value)
  local node = value.node
  if not node.is_variable then return formats.of(core.value_graph(value)).own_tensor(node) end
  local tensor = core.weight(value)
  local outer = not tensor and bodies.outer_value(value)
  return outer and weights.tensor(outer) or tensor
end

---@param graph sg.Graph
---@param name any
---@return string
function weights.input_advice(graph, name)
  local inputs, names = graph.inputs, {}
  for _, input in ipairs(inputs) do
    names[input.name] = true
  end
  return spelling.advice(name, names, inputs[1] and ("the first is '%s'"):format(inputs[1].name) or "it has none")
end

---@param name string
---@param given any
local function check_tensors(name, given)
  fields.check_argument("graph:set_params", name, given, "table")
  for _, key in ipairs(tables.sorted_keys(given)) do
    local place = ("%s['%s']"):format(name, key)
    fields.check("graph:set_params", fields.type_fault("each key of " .. name, key, "string"))
    fields.check("graph:set_params", fields.object_fault(place, given[key], "sg.Tensor"))
  end
end

---@param graph sg.Graph
---@param variable sg.Value
---@param tensor sg.Tensor
---@param is_aux boolean
local function set_weight(graph, variable, tensor, is_aux)
  local old, was_new = core.weight(variable)
  local is_new = core.is_in_pass(graph) or old ~= nil and old ~= tensor
  formats.of(graph).declare_weight(variable, tensor, is_new)
  core.set_weight(variable, tensor, is_aux, is_new or was_new)
end

---@param graph sg.Graph
---@param args? table<string, sg.Tensor>
---@param aux? table<string, sg.Tensor>
---@return sg.Graph graph
---@return string[] unmatched the names that no input has
function weights.set_params(graph, args, aux)
  local given, unmatched = { args or {}, aux or {} }, {}
  check_tensors("args", given[1])
  check_tensors("aux", given[2])
  for index, tensors in ipairs(given) do
    for _, name in ipairs(tables.sorted_keys(tensors)) do
      local inputs = core.inputs_named(graph, name)
      if not inputs[1] then unmatched[#unmatched + 1] = name end
      if not inputs[1] and core.is_in_pass(graph) then
        core.fail(("graph:set_params: the graph has no input '%s'; %s"):format(name, weights.input_advice(graph, name)))
      end
      for _, input in ipairs(inputs) do
        set_weight(graph, input, tensors[name], index == 2)
      end
    end
  end
  return graph, unmatched
end

---@param graph sg.Graph
---@param path string of a weights file
---@return sg.Format format that can read and write it
function weights.format_for_file(graph, path)
  local format = formats.of(graph)
  if not format.holds_weights then return format end
  error(("%s: %s %s model holds its own weights, and takes no such file"):format(path, format.article, format.title), 0)
end

return weights
