-- Random graphs with costs in their attributes, and the cost model worked out plainly, apart from the engine.
local sg = require("sgengine")

local costs = {}

-- Each node has a time for the host and for two devices, a transfer for its output, and a memory.
function costs.random_graph(roll, size)
  local graph = sg.Graph.new()
  local values, is_read, outputs = { graph:add_input("x") }, {}, {}
  for number = 1, size do
    local inputs, attrs = {}, { transfer = roll(8) - 1, memory = roll(5) }
    for position = 1, roll(3) do
      inputs[position] = values[#values + 1 - roll(math.min(#values, 5))]
      is_read[inputs[position]] = true
    end
    attrs.host, attrs.npu, attrs.dsp = roll(12), roll(4) > 1 and roll(8) or nil, roll(3) > 1 and roll(8) or nil
    values[number + 1] = graph:add_node("n" .. number, "work", inputs, attrs).outputs[1]
  end
  for _, value in ipairs(values) do
    if not is_read[value] then outputs[#outputs + 1] = value end
  end
  return graph:set_outputs(outputs):copy()
end

function costs.attr(key) return function(node) return tonumber(node.attrs[key]) end end

function costs.transfer(value) return tonumber(value.node.attrs.transfer) or 3 end

-- Plain tables, as brute force reads them many times: each operator's attributes and inputs, and each value's pins.
function costs.describe(graph)
  local nodes, values = {}, {}
  for _, node in ipairs(graph.nodes) do
    local value, pins, inputs = node.outputs[1], { not node.is_variable and node.name or "host" }, {}
    for _, reader in ipairs(value.consumers) do
      pins[#pins + 1] = reader.node.name
    end
    for position, input in ipairs(node.inputs) do
      inputs[position] = input.node.name
    end
    pins[#pins + 1] = value.is_output and "host" or nil
    values[#values + 1] = { pins = pins, transfer = costs.transfer(value) }
    nodes[#nodes + 1] = not node.is_variable and { name = node.name, attrs = node.attrs, inputs = inputs } or nil
  end
  return { nodes = nodes, values = values }
end

-- `places` has a label by each node's name; the host has none.
function costs.transfers(model, places, label)
  local total = 0
  for _, value in ipairs(model.values) do
    local inside = 0
    for _, pin in ipairs(value.pins) do
      inside = inside + (places[pin] == label and 1 or 0)
    end
    if inside > 0 and inside < #value.pins then total = total + value.transfer end
  end
  return total
end

-- Calls `visit` with each choice of one of its `options(node, places)` for every node.
function costs.each_choice(model, options, visit, places, position)
  places, position = places or {}, position or 1
  local node = model.nodes[position]
  if not node then return visit(places) end
  for _, option in ipairs(options(node, places)) do
    places[node.name] = option
    costs.each_choice(model, options, visit, places, position + 1)
  end
end

function costs.places_in(result, label_of)
  local places = {}
  for _, subgraph in ipairs(result.subgraphs) do
    for _, node in ipairs(subgraph.nodes) do
      places[node.name] = label_of(subgraph)
    end
  end
  return places
end

return costs
