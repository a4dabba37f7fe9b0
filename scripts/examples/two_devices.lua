-- Strategies run in turn, and each is offered what the ones before it left. Each names the operator
-- that stands for its subgraphs, which the back end's own runtime must then provide.
local sg = require("sgengine")

return sg.partitioner("board")
  :add_strategy("npu", { op = "_npu_subgraph", supported_ops = { "@convolution", "BatchNorm", "@elementwise" } })
  :add_strategy("dsp", { op = "_dsp_subgraph", supported_ops = { "@pooling", "@reshape", "FullyConnected" } })
