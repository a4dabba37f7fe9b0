-- The strategies of the benchmarks, for --backend. They support what graphs.py says is supported.
local sg = require("sgengine")

local OPS = { "relu", "elemwise_add", "add_n" }

local function add(name, fields)
  fields.op = "Fused"
  return sg.partitioner(name):add_strategy(name, fields)
end

local function is_supported(node) return node.op ~= "sin" end

local function offer(_, neighbour) return is_supported(neighbour) end

local function pairs_of(graph)
  local groups = {}
  for _, node in ipairs(graph.nodes) do
    local reader = node.op == "relu" and node.outputs[1].consumer_count == 1 and node.outputs[1].consumers[1].node
    if reader and reader.op == "elemwise_add" then groups[#groups + 1] = { node, reader } end
  end
  return groups
end

add("function", { supported_ops = is_supported })
add(
  "selector",
  { create_selector = function() return { select = is_supported, select_input = offer, select_output = offer } end }
)
add("patterns", { patterns = { { OPS, { optional = true, table.unpack(OPS) }, { "relu", optional = true } } } })
add("bounds", {
  supported_ops = OPS,
  cost_of = function(node) return node.op == "relu" and 1 or 2 end,
  min_cost = 2,
  max_cost = 50,
  max_count = 100000,
  trim = { "add_n" },
})
add("fewest", { supported_ops = OPS, grouping = "fewest" })
add("keep_together", { supported_ops = OPS, keep_together = pairs_of })
add("review", { supported_ops = OPS, review_subgraph = function(subgraph) return true, { size = #subgraph.nodes } end })
add("weights", { supported_ops = OPS, max_weight_bytes = 1000 })
add("shapes", { supported_ops = function(node) return is_supported(node) and node.outputs[1].bytes == 4 end })
add("onnx", { supported_ops = { "Relu", "Add", "Sum" } })
add("onnx_shapes", { supported_ops = function(node) return node.op ~= "Sin" and node.outputs[1].bytes == 4 end })
add("varied", {
  supported_ops = {
    "Op0",
    "Op1",
    "Op2",
    "Op3",
    "Op4",
    "Op5",
    "Op6",
    "Op7",
    "Op8",
    "Op9",
    "Op10",
    "Op11",
    "Op12",
    "Op13",
    "Op14",
  },
})

sg.partitioner("pass"):add_pass("copy_every_node", function(graph)
  for _, node in ipairs(graph.nodes) do
    if not node.is_variable then
      graph:replace(node, graph:add_node(node.name, node.op, node.inputs, node.attrs)):remove_node(node)
    end
  end
end)
