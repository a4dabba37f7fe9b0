-- A review sees each whole subgraph. It can reject it, or name it and give its node attributes.
return {
  supported_ops = { "Convolution", "BatchNorm", "@elementwise" },
  review_subgraph = function(subgraph)
    if #subgraph.nodes < 4 then return false, "not worth a transfer" end
    subgraph.name = "offload_" .. subgraph.id
    return true, { device = "npu0", size = #subgraph.nodes }
  end,
}
