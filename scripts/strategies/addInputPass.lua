-- The pass of that name in MXNet's example extension. It gives each node that myProp or mySelect made
-- one more input, a new weight, which the node's body does not see.
local sg = require("sgengine")

return sg.partitioner("addInputPass"):add_pass("addInputPass", function(graph)
  for _, node in ipairs(graph.nodes) do
    if node.op == "_custom_subgraph_op" then
      local input = graph:alloc_arg(graph:unused_name(node.name .. "_input"), { 1 }, "float32")
      node:set_input(#node.inputs + 1, input)
      node:set_attr("__ext_extra_inputs__", tonumber(node.attrs.__ext_extra_inputs__ or 0) + 1)
    end
  end
end)
