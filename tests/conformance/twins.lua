-- twins.lua SYMBOL: spells a convolutional network of MXNet in ONNX, from its attributes and without its meanings.
-- For each of the two, it prints the subgraphs that one strategy finds, as lists of names.
local sg = require("sgengine")

local function pair(node, key, default) return node:param(key)[1] and node:param(key) or { default, default } end

local function window(node)
  local pad = pair(node, "pad", 0)
  return { strides = pair(node, "stride", 1), pads = { pad[1], pad[2], pad[1], pad[2] } }
end

local SPELLINGS = {
  BatchNorm = "BatchNormalization",
  Activation = "Relu",
  clip = "Clip",
  elemwise_add = "Add",
  Flatten = "Flatten",
  FullyConnected = "acme:Dense",
}

local function in_onnx(node)
  if SPELLINGS[node.op] then return SPELLINGS[node.op] end
  if node.op == "Pooling" and node:param("global_pool") then return "GlobalAveragePool" end
  local attrs = window(node)
  if node.op == "Pooling" then
    attrs.kernel_shape = node:param("kernel")
    return "MaxPool", attrs
  end
  attrs.group = node:param("num_group") -- The kernel is left to the weight's shape.
  return "Conv", attrs
end

local function twin_of(graph)
  local twin, made = sg.Graph.new({ opset = 17 }), {}
  for _, node in ipairs(graph.nodes) do
    local inputs, value = node.inputs, node.outputs[1]
    for position, input in ipairs(inputs) do
      inputs[position] = made[input]
    end
    if node.is_variable then
      made[value] = twin:add_input(node.name, value.shape)
    else
      local op, attrs = in_onnx(node)
      made[value] = twin:add_node(node.name, op, inputs, attrs).outputs[1]
    end
  end
  return twin:set_outputs({ made[graph.outputs[1]] }):copy()
end

local function fits(node)
  local meaning = node.meaning
  return meaning.kernel[1] <= 3 and (meaning.strides[1] == 1 or meaning.kernel[1] == 1) and (meaning.groups or 1) <= 200
end

local strategy = {
  supported_ops = { ["@convolution"] = fits, ["@max_pool"] = fits, "@batch_norm", "@relu", "@clip", "@add" },
}

local original = sg.load(arg[1], { shapes = { data = { 1, 3, 224, 224 } } })
for _, graph in ipairs({ original, twin_of(original) }) do
  local lists = {}
  for position, subgraph in ipairs(sg.partition(graph, strategy).subgraphs) do
    local names = subgraph.nodes
    for index, node in ipairs(names) do
      names[index] = node.name
    end
    table.sort(names)
    lists[position] = table.concat(names, ",")
  end
  table.sort(lists)
  print(table.concat(lists, " "))
end
