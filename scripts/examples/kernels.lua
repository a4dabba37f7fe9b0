-- An ONNX back end with fused kernels. It cannot run Erf or ReduceMean alone, but it can run GELU and LayerNorm.
local sg = require("sgengine")

local layer_norm = sg.patterns.layer_norm

-- A residual sum and its LayerNorm. The next block may read the sum too, so that is a second result.
local add_norm = {
  match = function(op, a, b, weight, bias, epsilon)
    local sum = a + b
    return layer_norm.match(op, sum, weight, bias, epsilon), sum
  end,
  where = layer_norm.where,
}

return {
  supported_ops = { "MatMul", "Add", "Reshape", "Transpose" },
  kernels = { AddNorm = add_norm, Attention = sg.patterns.attention, Gelu = sg.patterns.gelu, LayerNorm = layer_norm },
}
