/* MXNet's operators: the rules that the generated catalog names for those whose count of
 * outputs depends on attributes. scripts/generate/mxnet/facts.lua says which has which rule. */
#ifndef SG_MXNET_OUTPUTS_H
#define SG_MXNET_OUTPUTS_H

#include "registry/registry.h"

/* These read the parameter that the operator's `rule_param` names. */
sg_output_rule sg_outputs_shown_by_flag, sg_outputs_one_more_by_flag;

sg_output_rule sg_outputs_leaky_relu, sg_outputs_pooling, sg_outputs_rnn, sg_outputs_split,
    sg_outputs_topk, sg_outputs_unique, sg_outputs_with_range, sg_outputs_with_range_if_quantized,
    sg_outputs_fused_convolution, sg_outputs_dgl_sample, sg_outputs_dgl_weighted_sample,
    sg_outputs_dgl_subgraph, sg_outputs_dgl_compact;

#endif
