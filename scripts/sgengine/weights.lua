-- A graph's weights and the shapes of its inputs: giving them to it, and saving them with it.
local bodies = require("sgengine.bodies")
local core = require("sgengine.core")
local editing = require("sgengine.editing")
local fields = require("sgengine.fields")
local files = require("sgengine.files")
local sandbox = require("sgengine.sandbox")
local spelling = require("sgengine.spelling")
local tables = require("sgengine.tables")

local weights = {}

---@class sg.LoadSettings
---@field params? string a weights file
---@field shapes? table<string, sg.Shape> by input
---@field shapes_file? string a file of recorded shapes and types
---@field dtypes? table<string, string> by input

---@param value sg.Value
---@return sg.Tensor?
function weights.tensor(value)
  if core.node_is(value.node, "onnx:Constant") then return require("sgengine.onnx.attrs").constant(value.node) end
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
local function input_advice(graph, name)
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
        core.fail(("graph:set_params: the graph has no input '%s'; %s"):format(name, input_advice(graph, name)))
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

---@param graph sg.Graph
---@param path string
---@return string[] unmatched
local function load_file(graph, path)
  weights.expect_separate(graph, path)
  local args, aux = weights.read(path)
  local count = #tables.sorted_keys(args) + #tables.sorted_keys(aux)
  if math.type(next(args)) then error(path .. ": its arrays have no names, so they match no input", 0) end
  local _, unmatched = weights.set_params(graph, args, aux)
  if count > 0 and #unmatched == count then
    error(("%s: no array matches an input of the graph; the first is '%s'"):format(path, unmatched[1]), 0)
  end
  return unmatched
end

---@param graph sg.Graph
---@param given table<string, any>
---@param noun "shape"|"dtype"
local function state_types(graph, given, noun)
  for _, name in ipairs(tables.sorted_keys(given)) do
    local inputs = type(name) == "string" and core.inputs_named(graph, name) or {}
    if not inputs[1] then
      local advice = input_advice(graph, name)
      core.fail(("a %s is given for '%s', which is no input of the graph; %s"):format(noun, name, advice))
    end
    for _, input in ipairs(inputs) do
      local stated = {}
      stated.dtype, stated.shape = core.stated_type(input)
      stated[noun] = given[name]
      core.state_type(input, stated.shape, stated.dtype)
      if graph.format == "onnx" then require("sgengine.onnx.facts").check_stated(input) end
    end
  end
end

---@param graph sg.Graph that has just been read
---@param settings sg.LoadSettings
---@return string[] unmatched the arrays of the weights file that no input takes
function weights.apply_settings(graph, settings)
  if settings.shapes_file then require("sgengine.recorded")(graph, settings.shapes_file) end
  state_types(graph, settings.shapes or {}, "shape")
  state_types(graph, settings.dtypes or {}, "dtype")
  return settings.params and load_file(graph, settings.params) or {}
end

---MXNet goes by who writes it, whatever it was given as. Only of an unknown operator we cannot tell.
---@param input sg.Value
---@return boolean
local function is_state(input)
  for _, consumer in ipairs(input.is_aux and input.consumers or {}) do
    local _, writes = core.input_role(consumer.node, consumer.position)
    if writes or not core.is_known(consumer.node) then return true end
  end
  return input.is_aux and input.consumer_count == 0
end

---@param graph sg.Graph
---@return string[] names of the inputs that are read as weights, but have none
function weights.missing(graph)
  local names = {}
  for _, input in ipairs(graph.inputs) do
    if not input.tensor and require("sgengine.inference.kinds").is_read_as_weight(input) then
      names[#names + 1] = input.name
    end
  end
  return names
end

---@param graph sg.Graph
---@return userdata params for core.save
function weights.to_params(graph)
  local arrays, seen = {}, {}
  for _, input in ipairs(graph.inputs) do
    local tensor = weights.tensor(input)
    if tensor and not seen[input.name] then
      seen[input.name] = true
      arrays[#arrays + 1] = { name = (is_state(input) and "aux:" or "arg:") .. input.name, tensor = tensor }
    end
  end
  return core.new_params(arrays, core.graph_attrs(graph).is_np_shape == '["int",1]')
end

---@param graph sg.Graph
---@param remedy string
---@return string? fault if saving the graph alone would lose a weight
function weights.loss_fault(graph, remedy)
  local new = graph.format == "mxnet" and core.weight_facts(graph).first_new
  return new and ("the weight '%s' is new or changed, and would be lost; %s"):format(new.name, remedy) or nil
end

---@param graph sg.Graph
---@param path string
---@param settings? { params: string|false? } where its weights go; false discards new ones
function weights.save(graph, path, settings)
  sandbox.check_files("graph:save")
  fields.check_argument("graph:save", "path", path, "string")
  fields.check_settings("graph:save", settings, { params = "string or boolean" })
  local params = settings and settings.params
  if params == nil then fields.check("graph:save", weights.loss_fault(graph, "add { params = FILE }")) end
  if not params then return core.save({ graph, path }) end
  fields.check_argument("graph:save", "params", params, "string")
  weights.expect_separate(graph, params --[[@as string]])
  fields.check("graph:save", files.are_same(params, path) and "expected two files" or nil)
  core.save({ graph, path, weights.to_params(graph), params })
end

return weights
