-- What the schema does not say of TFLite's operators: the names of their inputs, and which have not one output.
-- A name with "?" is of an optional input, and one with "..." of any number.

return {
  inputs = {
    ["CONV_2D CONV_3D DEPTHWISE_CONV_2D FULLY_CONNECTED"] = "input weight bias?",
    ["CONV_3D_TRANSPOSE TRANSPOSE_CONV"] = "output_shape weight input bias?",
    ["ADD_N CONCATENATION PACK"] = "values...",
    ["ARG_MAX ARG_MIN CUMSUM EXPAND_DIMS MEAN REDUCE_ALL REDUCE_ANY REDUCE_MAX REDUCE_MIN REDUCE_PROD SUM"] =
    "input axis",
    ["GATHER GATHER_ND"] = "params indices",
    ["MIRROR_PAD PAD"] = "input paddings",
    ["RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR"] = "input size",
    ["SELECT SELECT_V2"] = "condition x y",
    [ [[ADD ATAN2 BATCH_MATMUL BITWISE_XOR DIV EQUAL FLOOR_DIV FLOOR_MOD GREATER GREATER_EQUAL LESS LESS_EQUAL
      LOGICAL_AND LOGICAL_OR MAXIMUM MINIMUM MUL NOT_EQUAL POW RIGHT_SHIFT SQUARED_DIFFERENCE SUB]] ] = "lhs rhs",
    [ [[ABS AVERAGE_POOL_2D CAST CEIL COS DENSIFY DEPTH_TO_SPACE DEQUANTIZE ELU EXP FLOOR GELU HARD_SWISH
      L2_NORMALIZATION L2_POOL_2D LEAKY_RELU LOG LOGICAL_NOT LOGISTIC LOG_SOFTMAX MAX_POOL_2D NEG QUANTIZE RELU RELU6
      RELU_0_TO_1 RELU_N1_TO_1 ROUND RSQRT SHAPE SIGN SIN SOFTMAX SPACE_TO_DEPTH SQRT SQUARE SQUEEZE TANH
      UNPACK]] ] = "input",
    ASSIGN_VARIABLE = "resource_id value",
    ONE_HOT = "indices depth on_value off_value",
    PADV2 = "input paddings constant_values",
    PRELU = "input alpha",
    READ_VARIABLE = "resource_id",
    RESHAPE = "input shape?",
    SLICE = "input begin size",
    SPLIT = "axis input",
    SPLIT_V = "input size_splits axis",
    STRIDED_SLICE = "input begin end strides",
    TILE = "input multiples",
    TRANSPOSE = "input perm",
  },
  -- 0 leaves the number to each node.
  output_counts = {
    [0] = [[
      ASSIGN_VARIABLE BIDIRECTIONAL_SEQUENCE_LSTM BIDIRECTIONAL_SEQUENCE_RNN CALL CALL_ONCE CUSTOM DELEGATE
      HASHTABLE_IMPORT IF LSTM SPLIT SPLIT_V STABLEHLO_CASE STABLEHLO_COMPOSITE STABLEHLO_CUSTOM_CALL STABLEHLO_REDUCE
      STABLEHLO_RNG_BIT_GENERATOR STABLEHLO_SORT STABLEHLO_WHILE UNPACK WHILE
    ]],
    [2] = "HASHTABLE_LOOKUP NON_MAX_SUPPRESSION_V4 TOPK_V2 UNIQUE",
    [3] = "NON_MAX_SUPPRESSION_V5",
  },
}
