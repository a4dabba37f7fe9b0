-- The built-in groups of ATen's operators, beyond those that follow from their tags.
-- ../mxnet/groups.lua says what each means. An operator that works in place has those of its namesake.

local ACTIVATION = [[
  celu elu gelu hardshrink hardsigmoid hardswish hardtanh leaky_relu log_sigmoid mish prelu relu relu6 selu sigmoid
  silu softplus softshrink tanh threshold
]]

local DROPOUT = "alpha_dropout dropout feature_alpha_dropout feature_dropout native_dropout "

---@type table<string, string>
return {
  elementwise = ACTIVATION .. "_to_copy to masked_fill where floor_divide __and__ __or__",
  activation = ACTIVATION,
  commutative = "bitwise_and bitwise_or bitwise_xor eq logical_and logical_or logical_xor maximum minimum mul ne",
  convolution = "conv_transpose1d conv_transpose2d conv_transpose3d",
  pooling = [[
    _adaptive_avg_pool2d _adaptive_avg_pool3d adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d
    adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d avg_pool1d avg_pool2d avg_pool3d max_pool1d max_pool2d
    max_pool3d max_pool1d_with_indices max_pool2d_with_indices max_pool3d_with_indices
  ]],
  normalization = [[
    _native_batch_norm_legit _native_batch_norm_legit_functional _native_batch_norm_legit_no_training batch_norm
    group_norm instance_norm layer_norm native_batch_norm native_group_norm native_layer_norm rms_norm
  ]],
  shape = "sym_numel sym_size sym_storage_offset sym_stride",
  -- Their tags call these random, but each is so only with some attributes.
  may_vary = DROPOUT .. [[
    _scaled_dot_product_efficient_attention _scaled_dot_product_efficient_attention_backward
    _scaled_dot_product_flash_attention _scaled_dot_product_flash_attention_for_cpu gru lstm rnn_relu rnn_tanh rrelu
    scaled_dot_product_attention
  ]],
}
