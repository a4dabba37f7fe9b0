-- MXNet's weights files, whose names say whether an array is an argument or an auxiliary state.
local core = require("sgengine.core")

local params = {}

---A file without names gives a list as `args`.
---@param path string
---@return table<any, sg.Tensor> args
---@return table<string, sg.Tensor> aux
function params.read(path)
  local args, aux = {}, {}
  for position, array in ipairs(core.read_params(path, "mxnet")) do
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

---MXNet goes by who writes it, whatever it was given as. Only of an unknown operator we cannot tell.
---@param input sg.Value
---@return boolean
local function is_state(input)
  if not input.is_aux then return false end
  for _, consumer in ipairs(input.consumers) do
    local _, writes = core.input_role(consumer.node, consumer.position)
    if writes or not core.is_known(consumer.node) then return true end
  end
  return input.consumer_count == 0
end

---@param graph sg.Graph
---@return userdata
function params.of(graph)
  local arrays, seen = {}, {}
  for _, input in ipairs(graph.inputs) do
    local tensor = input.tensor
    if tensor and not seen[input.name] then
      seen[input.name] = true
      arrays[#arrays + 1] = { name = (is_state(input) and "aux:" or "arg:") .. input.name, tensor = tensor }
    end
  end
  return core.new_params(arrays, graph)
end

return params
