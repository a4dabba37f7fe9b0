-- An accelerator for transformers in ONNX. It has no Erf, and shapes are computed on the host.
local sg = require("sgengine")

return {
  supported_ops = {
    "MatMul",
    "Gemm",
    "Softmax",
    "LayerNormalization",
    "ReduceMean",
    "Transpose",
    "Gather",
    "Concat",
    "Slice",
    "Constant",
    "@elementwise",
    "@reshape",
    Erf = false,
    Cast = false,
  },
  keep_together = sg.qdq_groups,
  review_subgraph = sg.require_data,
}
