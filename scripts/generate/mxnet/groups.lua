-- The built-in groups of MXNet operators, which a strategy names as "@elementwise".
-- Each is a list of canonical names, in which "*" stands for any text.

---@type table<string, string>
return {
  -- Each output element depends only on the same element of equally shaped inputs.
  elementwise = [[
    Activation Cast BlockGrad _copy add_n amp_cast clip elemwise_* _grad_add
    abs arccos arccosh arcsin arcsinh arctan arctanh cbrt ceil cos cosh degrees erf erfinv exp expm1 fix floor
    gamma gammaln hard_sigmoid log log10 log1p log2 logical_not negative radians rcbrt reciprocal relu rint
    round rsqrt sigmoid sign sin sinh smooth_l1 softsign sqrt square tan tanh trunc ones_like zeros_like
    _equal* _not_equal* _greater* _lesser* _logical_* _hypot* _maximum* _minimum* _mod* _power*
    _plus_scalar _minus_scalar _mul_scalar _div_scalar _rminus_scalar _rdiv_scalar _rmod_scalar _rpower_scalar
    _np_copy _npx_relu _npx_sigmoid _npi_absolute _npi_arccos* _npi_arcsin* _npi_arctan _npi_arctanh _npi_cbrt
    _npi_ceil _npi_cos* _npi_degrees _npi_exp _npi_expm1 _npi_fix _npi_floor _npi_log _npi_log10 _npi_log1p
    _npi_log2 _npi_logical_not _npi_negative _npi_radians _npi_reciprocal _npi_rint _npi_sign _npi_sin*
    _npi_sqrt _npi_square _npi_tan* _npi_trunc _npi_add_scalar _npi_*subtract_scalar _npi_multiply_scalar
    _npi_*true_divide_scalar _npi_*mod_scalar _npi_*power_scalar _npi_*equal_scalar _npi_greater_scalar
    _npi_less_scalar
  ]],
  -- The same with two inputs, whose shapes are broadcast.
  broadcast = [[
    broadcast_add broadcast_sub broadcast_mul broadcast_div broadcast_mod broadcast_power broadcast_hypot
    broadcast_maximum broadcast_minimum broadcast_*equal broadcast_greater broadcast_lesser broadcast_logical_*
    _npi_add _npi_subtract _npi_multiply _npi_true_divide _npi_mod _npi_power _npi_hypot _npi_arctan2
    _npi_*equal _npi_greater _npi_less
  ]],
  -- The order of the inputs makes no difference, but perhaps in rounding.
  commutative = [[
    elemwise_add elemwise_mul _grad_add add_n _maximum _minimum _hypot _equal _not_equal _logical_and _logical_or
    _logical_xor broadcast_add broadcast_mul broadcast_maximum broadcast_minimum broadcast_hypot broadcast_equal
    broadcast_not_equal broadcast_logical_* _npi_add _npi_multiply _npi_hypot _npi_equal _npi_not_equal
  ]],
  reduction = [[
    sum mean prod nansum nanprod max min norm argmax argmin
    _np_sum _np_prod _np_max _np_min _np_all _np_any _npi_mean _npi_std _npi_var _npi_argmax _npi_argmin
  ]],
  activation = "Activation LeakyReLU relu sigmoid hard_sigmoid softsign tanh _npx_relu _npx_sigmoid _npi_tanh",
  convolution = "Convolution Convolution_v1 Deconvolution",
  pooling = "Pooling Pooling_v1 _contrib_AdaptiveAvgPooling2D",
  normalization = [[
    BatchNorm BatchNorm_v1 _contrib_SyncBatchNorm GroupNorm InstanceNorm LayerNorm L2Normalization LRN
  ]],
  -- These change the shape, and leave the elements in their order.
  reshape = "Reshape Flatten expand_dims squeeze reshape_like _np_reshape _np_squeeze _npx_reshape",
  -- The same inputs give other outputs each time.
  random = [[
    _random_exponential* _random_gamma* _random_generalized* _random_negative* _random_normal* _random_poisson*
    _random_randint _random_uniform* _sample_* _shuffle _image_random_* _npi_bernoulli _npi_choice
    _npi_exponential _npi_gamma _npi_gumbel _npi_logistic _npi_multinomial _npi_normal* _npi_pareto _npi_powerd
    _npi_rayleigh _npi_uniform* _npi_weibull
  ]],
  -- These turn floats into integers or back, or compute on such integers.
  quantizing = "_contrib_*quantize*",
  -- Two nodes with the same inputs may differ: these are random in training, or run the user's code.
  may_vary = "Custom Dropout LeakyReLU RNN",
  -- These read only the shape of their input.
  shape = "shape_array size_array",
  control_flow = "_foreach _while_loop _cond",
  -- The shape of the output is known only by running.
  dynamic_shape = "_cond _while_loop _contrib_boolean_mask _npi_bincount _npi_delete _npi_unique _npx_nonzero",
}
