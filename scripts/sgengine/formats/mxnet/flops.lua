-- The FLOPs of MXNet's operators, where no meaning or group gives them.
local counting = require("sgengine.cost.counting")

local elements, last = counting.elements, counting.last

---@type sg.FlopsRule
local function dense(_, inputs, outputs) return 2 * elements(outputs[1]) * last(inputs[2]) end

---@type sg.FlopsRule
local function dot(node, inputs, outputs)
  return 2 * elements(outputs[1]) * (node:param("transpose_a") and inputs[1][1] or last(inputs[1]))
end

---@type sg.FlopsRule
local function linalg_product(node, inputs, outputs)
  local first = inputs[1]
  local row_axis = (node:param("axis") or -2) % #first + 1
  return 2 * elements(outputs[1]) * first[node:param("transpose_a") and row_axis or #first]
end

---With a scalar, it multiplies element by element.
---@type sg.FlopsRule
local function numpy_dot(node, inputs, outputs)
  return (inputs[1][1] and inputs[2][1] and counting.product or counting.each_output)(node, inputs, outputs)
end

local GATES = { lstm = 4, gru = 3 }

---All the weights and biases of all layers are in one input.
---@type sg.FlopsRule
local function recurrent(node, inputs)
  local layers = node:param("num_layers") * (node:param("bidirectional") and 2 or 1)
  local biases = 2 * (GATES[node:param("mode")] or 1) * node:param("state_size") * layers
  return 2 * inputs[1][1] * inputs[1][2] * (elements(inputs[2]) - biases)
end

---@param parts integer how many of the queries, keys and values the first input holds
---@return sg.FlopsRule
local function attention_scores(parts)
  return function(node, inputs, outputs)
    return 2 * elements(outputs[1]) * last(inputs[1]) / (parts * tonumber(node.attrs.heads))
  end
end

local LAYOUT = [[
  BlockGrad Crop Embedding MakeLoss SequenceLast SequenceReverse _arange _contrib_SparseEmbedding _contrib_arange_like
  _contrib_boolean_mask _contrib_index_copy _contrib_quantized_concat _contrib_quantized_embedding
  _contrib_quantized_flatten _copy _eye _full _identity_with_attr_like_rhs _np_copy _np_moveaxis _np_roll
  _npi_concatenate _npi_ones _npi_stack _npi_zeros _ones _rnn_param_concat _zeros _zeros_without_dtype batch_take
  broadcast_like depth_to_space diag gather_nd im2col make_loss ones_like pick repeat reverse scatter_nd slice_like
  space_to_depth stack zeros_like LinearRegressionOutput MAERegressionOutput
]]

local ELEMENTWISE = [[
  BilinearSampler GridGenerator LogisticRegressionOutput ROIPooling SequenceMask SoftmaxActivation SoftmaxOutput
  UpSampling _contrib_BatchNormWithReLU _contrib_BilinearResize2D _contrib_MultiBoxPrior _contrib_ROIAlign
  _contrib_dequantize _contrib_div_sqrt_dim _contrib_quantize _contrib_quantize_asym _contrib_quantize_v2
  _contrib_quantized_act _contrib_quantized_batch_norm _contrib_quantized_elemwise_add _contrib_quantized_elemwise_mul
  _contrib_requantize amp_multicast one_hot softmin where
]]

return counting.by_name({
  [LAYOUT] = 0,
  [ELEMENTWISE] = counting.each_output,
  ["argmax_channel argsort col2im moments softmax_cross_entropy sort topk"] = counting.each_input,
  ["@pooling _contrib_quantized_pooling"] = counting.pooling("kernel"),
  ["_contrib_quantized_conv"] = counting.convolution(2),
  _contrib_DeformableConvolution = counting.convolution(3),
  _contrib_ModulatedDeformableConvolution = counting.convolution(4),
  ["_contrib_quantized_fully_connected"] = dense,
  dot = dot,
  ["_linalg_gemm _linalg_gemm2"] = linalg_product,
  _np_dot = numpy_dot,
  ["RNN _contrib_quantized_rnn"] = recurrent,
  _contrib_interleaved_matmul_selfatt_qk = attention_scores(3),
  _contrib_interleaved_matmul_encdec_qk = attention_scores(1),
  ["_contrib_interleaved_matmul_selfatt_valatt _contrib_interleaved_matmul_encdec_valatt"] = dense,
}, function(name) return name end)
