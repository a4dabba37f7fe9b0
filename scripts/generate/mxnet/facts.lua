-- What engine/formats/mxnet/operators.json does not say about MXNet 1.9.1's operators.
-- A key is a list of canonical names, in which "*" stands for any text.

local facts = {}

local ZERO, ONE = '["zero", {}]', '["one", {}]'
local BROKEN_GRADIENT = "_CachedOp cannot hold an operator whose gradient MXNet fails to build"

---Fields of the C record `sg_op`. Output rules are in engine/formats/mxnet/outputs.c.
---@type table<string, table<string, string|boolean|integer|table>>
facts.fields = {
  ["SliceChannel amp_multicast _backward_amp_multicast _foreach _while_loop _cond"] = {
    output_rule = "counted",
    rule_param = "num_outputs",
  },
  ["_np_atleast_*"] = { output_rule = "counted", rule_param = "num_args" },
  ["*multi_*sgd*_update _multi_*adamw_update"] = { output_rule = "counted", rule_param = "num_weights" },
  ["_multi_*lamb_update"] = { output_rule = "counted", rule_param = "num_tensors" },
  ["BatchNorm BatchNorm_v1 _contrib_SyncBatchNorm _contrib_BatchNormWithReLU LayerNorm GroupNorm"] = {
    output_rule = "shown_by_flag",
    rule_param = "output_mean_var",
  },
  ["_contrib_Proposal _contrib_MultiProposal"] = { output_rule = "shown_by_flag", rule_param = "output_score" },
  _npi_average = { output_rule = "shown_by_flag", rule_param = "returned" },
  _sample_multinomial = { output_rule = "one_more_by_flag", rule_param = "get_prob" },
  LeakyReLU = { output_rule = "leaky_relu" },
  Pooling = { output_rule = "pooling" },
  ["RNN _contrib_quantized_rnn"] = { output_rule = "rnn" },
  ["_split_v2 _npi_hsplit _npi_dsplit"] = { output_rule = "split" },
  topk = { output_rule = "topk" },
  _npi_unique = { output_rule = "unique" },
  _contrib_quantized_elemwise_mul = { output_rule = "with_range" },
  ["_sg_mkldnn_selfatt_* _sg_mkldnn_fully_connected"] = { output_rule = "with_range_if_quantized" },
  _sg_mkldnn_conv = { output_rule = "fused_convolution" },
  _contrib_dgl_csr_neighbor_uniform_sample = { output_rule = "dgl_sample" },
  _contrib_dgl_csr_neighbor_non_uniform_sample = { output_rule = "dgl_weighted_sample" },
  _contrib_dgl_subgraph = { output_rule = "dgl_subgraph" },
  _contrib_dgl_graph_compact = { output_rule = "dgl_compact" },

  reset_arrays = { writes_are_known = true, written_inputs = 1, write_period = 1 },

  -- Their num_args counts bodies too, or is overruled by another attribute.
  ["_foreach _while_loop _cond UpSampling"] = { inputs_are_exact = false },
  ["_foreach _while_loop _cond"] = { is_control_flow = true },
  -- These take attributes that they do not declare.
  ["Custom _linspace _contrib_quantized_rnn"] = { hides_other_attrs = false },
  ["_sg_mkldnn_*"] = { holds_subgraph = true, hides_other_attrs = true },
  _CachedOp = {
    holds_subgraph = true,
    body_text_attr = "subgraph",
    hides_other_attrs = true,
    -- MXNet builds the gradient of a _CachedOp while it loads, and infers shapes before it runs.
    needs_input = true,
    cannot_hold = {
      { "@no_gradient", "_CachedOp cannot hold an operator without a gradient" },
      { "@dynamic_shape", "_CachedOp cannot hold an operator whose shape is known only by running" },
      { "sort", "_CachedOp cannot hold a sort that does not state its axis", unless_attr = "axis" },
      { "_npi_copysign_scalar", BROKEN_GRADIENT },
      { "_npi_rcopysign_scalar", BROKEN_GRADIENT },
    },
  },
}

---Inputs that the table omits, after those that it lists.
---@type table<string, string[]>
facts.more_inputs = {
  BatchNorm_v1 = { "moving_mean", "moving_var" },
  IdentityAttachKLSparseReg = { "moving_avg" },
  UpSampling = { "weight" },
}

---Inputs that exist only when a parameter has a value, by operator and then by input.
---@type table<string, table<string, [string, string]>>
facts.conditions = {
  ["*Convolution Convolution_v1 Deconvolution FullyConnected"] = { bias = { "no_bias", "False" } },
  ["_contrib_quantized_conv _contrib_quantized_fully_connected"] = {
    bias = { "no_bias", "False" },
    min_bias = { "no_bias", "False" },
    max_bias = { "no_bias", "False" },
  },
  CTCLoss = { data_lengths = { "use_data_lengths", "True" }, label_lengths = { "use_label_lengths", "True" } },
  LeakyReLU = { gamma = { "act_type", "prelu" } },
  RNN = { state_cell = { "mode", "lstm" }, sequence_length = { "use_sequence_length", "True" } },
  ["Sequence*"] = { sequence_length = { "use_sequence_length", "True" } },
  UpSampling = { weight = { "sample_type", "bilinear" } },
  _contrib_DeformablePSROIPooling = { trans = { "no_trans", "False" } },
  softmax = { length = { "use_length", "True" } },
}

---The `__init__` that MXNet gives to a variable, by operator and then by input.
---@type table<string, table<string, string>>
facts.initializers = {
  ["BatchNorm BatchNorm_v1 _contrib_SyncBatchNorm _contrib_BatchNormWithReLU"] = {
    moving_mean = ZERO,
    moving_var = ONE,
  },
  IdentityAttachKLSparseReg = { moving_avg = ZERO },
  LeakyReLU = { gamma = '["Constant", {"value": 0.25}]' },
  UpSampling = { weight = '["bilinear", {}]' },
}

---Parameters that the table omits.
---@type table<string, sg.generate.Parameter[]>
facts.more_parameters = {
  add_n = { { name = "num_args", type = "int" } },
  -- MXNet 2.0 writes it, and 1.9.1 lacks it.
  Pooling = { { name = "output_size", type = "Shape or None", default = "None" } },
  _sg_mkldnn_conv = {
    { name = "with_bn", type = "boolean", default = "0" },
    { name = "with_act", type = "boolean", default = "0" },
    { name = "with_sum", type = "boolean", default = "0" },
    { name = "with_postsum_act", type = "boolean", default = "0" },
    -- Older names for those two.
    { name = "with_relu", type = "boolean" },
    { name = "with_postsum_relu", type = "boolean" },
  },
  _sg_mkldnn_fully_connected = {
    { name = "with_eltwise", type = "boolean", default = "0" },
    { name = "enable_float_output", type = "boolean", default = "0" },
    { name = "channel_wise_quantize", type = "boolean or None", default = "None" },
  },
  ["_sg_mkldnn_conv _sg_mkldnn_fully_connected"] = {
    { name = "quantized", type = "boolean", default = "0" },
    { name = "min_calib_range", type = "float or None", default = "None" },
    { name = "max_calib_range", type = "float or None", default = "None" },
  },
  _CachedOp = {
    { name = "static_alloc", type = "boolean", default = "0" },
    { name = "static_shape", type = "boolean", default = "0" },
    { name = "is_dynamic", type = "boolean", default = "0" },
    { name = "inline_limit", type = "int (non-negative)", default = "2" },
    { name = "forward_bulk_size", type = "int (non-negative)" },
    { name = "backward_bulk_size", type = "int (non-negative)" },
    { name = "data_indices", type = "tuple of <long>", default = "[]" },
    { name = "param_indices", type = "tuple of <long>", default = "[]" },
  },
}

return facts
