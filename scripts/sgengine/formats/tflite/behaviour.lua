-- What `verify` must know of TFLite's operators, beyond their meanings and groups.

---@type sg.Behaviour
return {
  sets = {
    layout = "MAX_POOL_2D DEPTH_TO_SPACE SPACE_TO_DEPTH REVERSE_V2 GATHER_ND",
    joins = "PACK",
    masking = "LOGICAL_NOT EQUAL NOT_EQUAL SELECT",
    deciding = "EQUAL NOT_EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL ARG_MAX ARG_MIN WHERE",
    ordering = "TOPK_V2 NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 TFLite_Detection_PostProcess",
  },
  uses = {
    size = [[
      RESHAPE:2 RESIZE_BILINEAR:2 RESIZE_NEAREST_NEIGHBOR:2 RANGE:1,2,3 BROADCAST_TO:2 FILL:1 TILE:2 PAD:2 PADV2:2
      MIRROR_PAD:2 ONE_HOT:2 TOPK_V2:2 TRANSPOSE_CONV:1 SLICE:3 SCATTER_ND:3
    ]],
    length = "REVERSE_SEQUENCE:2",
  },
}
