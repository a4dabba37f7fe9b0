-- Nodes with different ids never share a subgraph, and a node without one joins any. Here the id is
-- a convolution's number of channels, so each subgraph works at one width.
return {
  supported_ops = function(node)
    if node:is("Convolution") then return true, node:param("num_filter") end
    return node:is("BatchNorm", "@elementwise")
  end,
}
