-- The strategies of decoder.py, for --backend.
local sg = require("sgengine")

local OPS = {
  "MatMul", "Add", "Mul", "Pow", "ReduceMean", "Sqrt", "Reciprocal", "Sigmoid", "Transpose", "Reshape", "Concat",
}

local is_listed = {}
for _, op in ipairs(OPS) do
  is_listed[op] = true
end

local function has_shape(node) return node.outputs[1].shape ~= nil end

local function replace(graph, node)
  graph:replace(node, graph:add_node(node.name, node.op, node.inputs, node.attrs)):remove_node(node)
end

sg.partitioner("list"):add_strategy("list", { supported_ops = OPS })

-- The last release runs `list` too, and lacks much of what follows.
if not sg.patterns then return end

sg.partitioner("reads_shapes"):add_strategy("reads_shapes", {
  supported_ops = function(node) return has_shape(node) and is_listed[node.op] end,
})

sg.partitioner("kernels"):add_strategy("kernels", { supported_ops = OPS, kernels = sg.patterns })

sg.partitioner("placement"):add_placement("placement", {
  host = { flops = 1e9, bandwidth = 1e9 },
  devices = { { name = "npu", supported_ops = OPS, flops = 2e12, bandwidth = 100e9, link = 4e9, launch = 50e-6 } },
})

sg.partitioner("stages"):add_pipeline("stage", { stages = 8, flops = 2e12, bandwidth = 100e9, link = 4e9 })

sg.partitioner("pass"):add_pass("replace_every_node", function(graph)
  for _, node in ipairs(graph.nodes) do
    if not node.is_variable then replace(graph, node) end
  end
end)

sg.partitioner("reading_pass"):add_pass("read_and_replace_every_node", function(graph)
  for _, node in ipairs(graph.nodes) do
    if not node.is_variable then
      assert(node.kind and has_shape(node))
      replace(graph, node)
    end
  end
end)
