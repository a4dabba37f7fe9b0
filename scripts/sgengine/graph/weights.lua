-- Reads weights, and gives them to a graph.
local bodies = require("sgengine.graph.bodies")
local core = require("sgengine.core")
local editing = require("sgengine.graph.editing")
local fields = require("sgengine.util.fields")
local spelling = require("sgengine.util.spelling")
local tables = require("sgengine.util.tables")

local weights = {}

---@param value sg.Value
---@return sg.Tensor?
function weights.tensor(value)
  if core.node_is(value.node, "onnx:Constant") then
    return require("sgengine.formats.onnx.attrs").constant(value.node)
  end
  local tensor = core.weight(value)
  local outer = not tensor and value.node.is_variable and bodies.outer_value(value)
  return tensor or outer and weights.tensor(outer) or nil
end

---Reads a weights file. One without names gives a list as `args`.
---@param path string
---@return table<any, sg.Tensor> args
---@return table<string, sg.Tensor> aux
function weights.read(path)
  local args, aux = {}, {}
  for position, array in ipairs(core.read_params(path)) do
    local name = array.name
    local state = name and name:match("^aux:(.*)")
    if state then
      aux[state] = array.tensor
    else
      args[name and name:gsub("^arg:", "") or position] = array.tensor
    end
  end
  return args, aux
end

---@param graph sg.Graph
---@param name any
---@return string
function weights.input_advice(graph, name)
  local inputs, names = graph.inputs, {}
  for _, input in ipairs(inputs) do
    names[input.name] = true
  end
  local nearest = spelling.nearest(tostring(name), names)
  if nearest then return ("did you mean '%s'?"):format(nearest) end
  return inputs[1] and ("the first is '%s'"):format(inputs[1].name) or "it has none"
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
      if not inputs[1] and core.notes(graph).changed then
        core.fail(("graph:set_params: the graph has no input '%s'; %s"):format(name, weights.input_advice(graph, name)))
      end
      for _, input in ipairs(inputs) do
        editing.set_weight(graph, input, tensors[name], index == 2)
      end
    end
  end
  return graph, unmatched
end

---@param graph sg.Graph
---@param path string of a weights file
function weights.expect_separate(graph, path)
  if graph.format == "onnx" then error(path .. ": an ONNX model holds its own weights, and takes no such file", 0) end
end

return weights
