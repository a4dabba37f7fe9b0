-- What ONNX's operators mean. The build reads this file too, to put them into the meanings' groups.
-- Newer opsets have an input where older ones have an attribute, so many readers take either.

local AUTO_PADS = { SAME_UPPER = "same_upper", SAME_LOWER = "same_lower" }

---@type sg.MeaningReader
local function window(node)
  local mode = node:param("auto_pad") or "NOTSET"
  return {
    kernel = node:param("kernel_shape"),
    strides = node:param("strides"),
    dilations = node:param("dilations"),
    pads = mode == "NOTSET" and node:param("pads") or nil,
    auto_pad = AUTO_PADS[mode],
  }
end

---@param weight integer the position of that input
---@param bias integer? likewise
---@return sg.MeaningReader
local function convolution(weight, bias)
  return function(node)
    local fields, inputs = window(node), node.inputs
    fields.groups, fields.weight, fields.bias = node:param("group"), inputs[weight], inputs[bias] or false
    return fields, { slack = 1 }
  end
end

---@type sg.MeaningReader
local function transposed_convolution(node)
  local fields = convolution(2, 3)(node)
  fields.output_padding = node:param("output_padding")
  return fields, { output_sizes = node:param("output_shape") }
end

---ONNX Runtime pads a pool for its kernel without the dilation.
---@type sg.MeaningReader
local function pool(node)
  local fields = window(node)
  fields.rounds_up = node:param("ceil_mode") == 1
  if node.op == "AveragePool" then fields.counts_padding = node:param("count_include_pad") == 1 end
  return fields, { pads_undilated = true, slack = 0 }
end

---@type sg.MeaningReader
local function gemm(node)
  return {
    transpose_a = node:param("transA") ~= 0,
    transpose_b = node:param("transB") ~= 0,
    alpha = node:param("alpha"),
    beta = node:param("beta"),
  }
end

---@type sg.MeaningReader
local function normalization(node) return { epsilon = node:param("epsilon") } end

---In training it uses the statistics of the batch. Before opset 14, only its further outputs show that.
---@type sg.MeaningReader
local function batch_norm(node)
  local fields = normalization(node)
  if node.attrs.training_mode == 1 or node.outputs[2] ~= nil then fields.mean, fields.variance = false, false end
  return fields
end

---Before opset 17, the operator is ONNX Runtime's own, and the registry has no defaults for it.
---@type sg.MeaningReader
local function layer_norm(node) return { epsilon = node:param("epsilon") or 1e-5 }, { first_axis = node:param("axis") } end

---Before opset 13, it joins its axis with all later ones.
---@type sg.MeaningReader
local function softmax(node, opset) return { axis = node:param("axis") }, { joins_later_axes = opset < 13 } end

---@type sg.MeaningReader
local function reduction(node)
  local fields = { axes = node.inputs[2] or node:param("axes"), keeps_axes = node:param("keepdims") ~= 0 }
  return fields, { none_means_none = node.attrs.noop_with_empty_axes == 1 }
end

---@type sg.MeaningReader
local function along_axis(node) return { axis = node:param("axis") } end

---@type sg.MeaningReader
local function slice(node)
  local inputs = node.inputs
  return {
    starts = inputs[2] or node:param("starts"),
    ends = inputs[3] or node:param("ends"),
    axes = inputs[4] or node:param("axes"),
    steps = inputs[5] or nil,
  }
end

---@type sg.MeaningReader
local function pad(node)
  local inputs = node.inputs
  return { pads = inputs[2] or node:param("pads"), mode = node:param("mode") }, { axes = inputs[4] or nil }
end

---@type sg.MeaningReader
local function dropout(node, opset)
  local is_training = opset < 7 and node:param("is_test") == 0
  return { drops = is_training and "maybe" or "never" }, { unless_false = node.inputs[3] or nil }
end

---@type sg.MeaningReader
local function quantizer(node)
  local attrs, inputs = node.attrs, node.inputs
  local block_size = attrs.block_size ~= 0 and attrs.block_size or nil
  return { scale = inputs[2], zero_point = inputs[3], axis = attrs.axis or 1, block_size = block_size }
end

---@type sg.MeaningReader
local function branch(node)
  return { condition = node.inputs[1], then_body = node:param("then_branch"), else_body = node:param("else_branch") }
end

---Its weight has a row for each column of the result.
---@type sg.MeaningReader
local function block_matmul(node)
  local bias = node.inputs[6] or nil
  return { transpose_b = true, bits = node:param("bits"), block_size = node:param("block_size"), bias = bias }
end

---@type sg.MeaningReader
local function block_gather(node)
  return { axis = node:param("gather_axis"), bits = node:param("bits"), block_size = node:param("block_size") }
end

---@param skip_bias integer the position of that input
---@param bias integer? likewise
---@return sg.MeaningReader
local function skip_norm(skip_bias, bias)
  return function(node)
    local inputs, fields = node.inputs, normalization(node)
    fields.skip_bias, fields.bias, fields.sum = inputs[skip_bias] or nil, inputs[bias] or nil, node.outputs[4] or nil
    return fields
  end
end

---@param node sg.Node
---@param past integer the position of the past keys, which the past values follow
---@param heads integer?
---@param key_heads integer?
---@return table fields
local function attention_fields(node, past, heads, key_heads)
  local inputs, outputs, fields = node.inputs, node.outputs, { heads = heads, key_heads = key_heads }
  fields.past_key, fields.past_value = inputs[past], inputs[past + 1]
  fields.present_key, fields.present_value = outputs[2], outputs[3]
  return fields
end

---@type sg.MeaningReader
local function attention(node) return attention_fields(node, 5, node:param("q_num_heads"), node:param("kv_num_heads")) end

---@type sg.MeaningReader
local function multi_head_attention(node)
  return attention_fields(node, 7, node:param("num_heads"), node:param("num_heads"))
end

---@type sg.MeaningReader
local function group_query_attention(node)
  local fields = attention_fields(node, 4, node:param("num_heads"), node:param("kv_num_heads"))
  fields.last_positions = node.inputs[6] or nil
  return fields
end

---@param cos integer the position of that input, which the sines follow
---@param positions integer likewise
---@return sg.MeaningReader
local function rotary(cos, positions)
  return function(node)
    local inputs, fields = node.inputs, { is_interleaved = node:param("interleaved") == 1 }
    fields.cos, fields.sin, fields.positions = inputs[cos] or nil, inputs[cos + 1] or nil, inputs[positions] or nil
    return fields
  end
end

---@type sg.MeaningRow[]
return {
  { "convolution", "Conv", convolution(2, 3) },
  { "convolution", "ConvInteger", convolution(2) },
  { "convolution", "QLinearConv", convolution(4, 9) },
  { "transposed_convolution", "ConvTranspose", transposed_convolution },
  { "max_pool", "MaxPool", pool },
  { "average_pool", "AveragePool", pool },
  { "lp_pool", "LpPool", pool },
  { "global_max_pool", "GlobalMaxPool" },
  { "global_average_pool", "GlobalAveragePool" },

  { "matmul", "MatMul" },
  { "quantized_matmul", "MatMulInteger QLinearMatMul" },
  { "quantized_matmul", "com.microsoft:MatMulNBits", block_matmul },
  { "fully_connected", "Gemm", gemm },

  { "batch_norm", "BatchNormalization", batch_norm },
  { "instance_norm", "InstanceNormalization", normalization },
  {
    "group_norm",
    "GroupNormalization",
    function(node) return { epsilon = node:param("epsilon"), groups = node:param("num_groups") } end,
  },
  { "layer_norm", "LayerNormalization", layer_norm },
  { "rms_norm", "RMSNormalization SimplifiedLayerNormalization", layer_norm },
  { "skip_layer_norm", "com.microsoft:SkipLayerNormalization", skip_norm(5, 4) },
  { "skip_rms_norm", "com.microsoft:SkipSimplifiedLayerNormalization", skip_norm(4) },
  { "softmax", "Softmax", softmax },
  { "log_softmax", "LogSoftmax", softmax },

  { "attention", "Attention", attention },
  { "attention", "com.microsoft:MultiHeadAttention", multi_head_attention },
  { "attention", "com.microsoft:GroupQueryAttention", group_query_attention },
  { "rotary", "RotaryEmbedding", rotary(2, 4) },
  { "rotary", "com.microsoft:RotaryEmbedding", rotary(3, 2) },
  { "mixture_of_experts", "com.microsoft:MoE com.microsoft:QMoE", function(node) return { chosen = node:param("k") } end },
  { "gelu", "Gelu", function(node) return { uses_tanh = node:param("approximate") == "tanh" } end },
  { "gelu", "com.microsoft:Gelu" },
  { "gelu", "com.microsoft:FastGelu", function(node) return { uses_tanh = true, bias = node.inputs[2] or nil } end },
  { "swish", "Swish com.microsoft:QuickGelu", function(node) return { alpha = node:param("alpha") } end },

  { "reduce_sum", "ReduceSum", reduction },
  { "reduce_mean", "ReduceMean", reduction },
  { "reduce_max", "ReduceMax", reduction },
  { "reduce_min", "ReduceMin", reduction },
  { "reduce_product", "ReduceProd", reduction },
  { "cumulative_sum", "CumSum" },

  { "identity", "Identity" },
  { "constant", "Constant" },
  {
    "reshape",
    "Reshape",
    function(node) return { sizes = node.inputs[2], allows_zero = node.attrs.allowzero == 1 } end,
    write = function(node, fields) node:set_input(2, fields.sizes):set_attr("allowzero", nil) end,
  },
  { "reshape", "Unsqueeze", function(node) return { new_axes = node.inputs[2] or node:param("axes") } end },
  { "reshape", "Flatten Squeeze" },
  {
    "transpose",
    "Transpose",
    function(node) return { order = node:param("perm") } end,
    write = function(node, fields) node:set_attr("perm", fields.order) end,
  },
  { "concat", "Concat", along_axis },
  { "split", "Split", along_axis },
  { "gather", "Gather", along_axis },
  { "quantized_gather", "com.microsoft:GatherBlockQuantized", block_gather },
  { "slice", "Slice", slice },
  { "pad", "Pad", pad },
  { "tile", "Tile" },
  { "one_hot", "OneHot" },
  { "expand", "Expand", function(node) return { sizes = node.inputs[2] } end },
  { "cast", "Cast CastLike" },
  { "dropout", "Dropout", dropout },

  { "add", "Add Sum" },
  { "subtract", "Sub" },
  { "multiply", "Mul" },
  { "divide", "Div" },
  { "power", "Pow" },
  { "remainder", "Mod", function(node) return { follows_dividend = node:param("fmod") == 1 } end },
  { "negate", "Neg" },
  { "maximum", "Max" },
  { "minimum", "Min" },
  { "logical_and", "And" },
  { "logical_or", "Or" },
  { "where", "Where" },
  { "is_nan", "IsNaN" },
  { "clip", "Clip" },
  { "abs", "Abs" },
  { "sqrt", "Sqrt" },
  { "reciprocal", "Reciprocal" },
  { "exp", "Exp" },
  { "log", "Log" },
  { "erf", "Erf" },
  { "sin", "Sin" },
  { "cos", "Cos" },
  { "tanh", "Tanh" },
  { "sigmoid", "Sigmoid" },
  { "relu", "Relu" },

  { "quantize", "QuantizeLinear com.microsoft:QuantizeLinear", quantizer },
  { "dequantize", "DequantizeLinear com.microsoft:DequantizeLinear", quantizer },
  { "branch", "If", branch },
  { "loop", "Loop Scan SequenceMap" },
}
