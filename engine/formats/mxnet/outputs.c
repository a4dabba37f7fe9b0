#include "formats/mxnet/outputs.h"

#include "support/number.h"

/* An attribute that makes no sense leaves the count unknown; judging it is MXNet's business. */
static sg_outputs all_visible(int64_t count) {
    if (count < 0) count = 0;
    if (count > SG_MOST_OUTPUTS) count = SG_MOST_OUTPUTS + 1;
    return (sg_outputs){(uint32_t)count, (uint32_t)count};
}

static int64_t number(const sg_op *op, sg_attrs attrs, const char *name) {
    uint32_t value = sg_number_read(sg_op_setting(op, attrs, name));
    return value == SG_NONE ? 0 : value;
}

static bool is(const sg_op *op, sg_attrs attrs, const char *name, const char *value) {
    return sg_text_is(sg_op_setting(op, attrs, name), value);
}

sg_outputs sg_outputs_shown_by_flag(const sg_op *op, sg_attrs attrs) {
    /* The fourth output of _contrib_BatchNormWithReLU is a workspace that never shows. */
    uint32_t shown = op->outputs.count < 3 ? op->outputs.count : 3;
    return (sg_outputs){op->outputs.count, sg_op_flag(op, attrs, op->rule_param) ? shown : 1};
}

sg_outputs sg_outputs_one_more_by_flag(const sg_op *op, sg_attrs attrs) {
    return all_visible(1 + sg_op_flag(op, attrs, op->rule_param));
}

sg_outputs sg_outputs_leaky_relu(const sg_op *op, sg_attrs attrs) {
    return all_visible(is(op, attrs, "act_type", "rrelu") ? 2 : 1);
}

sg_outputs sg_outputs_pooling(const sg_op *op, sg_attrs attrs) {
    bool channels_last = sg_text_ends_with(sg_op_setting(op, attrs, "layout"), "C");
    return (sg_outputs){is(op, attrs, "pool_type", "max") && !channels_last ? 2 : 1, 1};
}

sg_outputs sg_outputs_rnn(const sg_op *op, sg_attrs attrs) {
    if (!sg_op_flag(op, attrs, "state_outputs")) return all_visible(1);
    return all_visible(is(op, attrs, "mode", "lstm") ? 3 : 2);
}

sg_outputs sg_outputs_split(const sg_op *op, sg_attrs attrs) {
    int64_t count = number(op, attrs, "sections");
    if (count > 0) return all_visible(count);
    sg_text indices = sg_op_setting(op, attrs, "indices");
    while (sg_number_next(&indices) != SG_NONE) count++;
    return all_visible(count);
}

sg_outputs sg_outputs_topk(const sg_op *op, sg_attrs attrs) {
    if (is(op, attrs, "ret_typ", "both")) return all_visible(2);
    return (sg_outputs){is(op, attrs, "ret_typ", "value") ? 2 : 1, 1};
}

sg_outputs sg_outputs_unique(const sg_op *op, sg_attrs attrs) {
    return all_visible(1 + sg_op_flag(op, attrs, "return_index") +
                       sg_op_flag(op, attrs, "return_inverse") +
                       sg_op_flag(op, attrs, "return_counts"));
}

/* A quantized result comes with its minimum and maximum. */
sg_outputs sg_outputs_with_range(const sg_op *op, sg_attrs attrs) {
    return all_visible(sg_op_flag(op, attrs, "enable_float_output") ? 1 : 3);
}

sg_outputs sg_outputs_with_range_if_quantized(const sg_op *op, sg_attrs attrs) {
    return sg_op_flag(op, attrs, "quantized") ? sg_outputs_with_range(op, attrs) : all_visible(1);
}

sg_outputs sg_outputs_fused_convolution(const sg_op *op, sg_attrs attrs) {
    return all_visible(sg_op_flag(op, attrs, "quantized") ? 3 : 1);
}

sg_outputs sg_outputs_dgl_sample(const sg_op *op, sg_attrs attrs) {
    return all_visible((number(op, attrs, "num_args") - 1) * 3);
}

sg_outputs sg_outputs_dgl_weighted_sample(const sg_op *op, sg_attrs attrs) {
    return all_visible((number(op, attrs, "num_args") - 2) * 4);
}

sg_outputs sg_outputs_dgl_subgraph(const sg_op *op, sg_attrs attrs) {
    int64_t graphs = number(op, attrs, "num_args") - 1;
    return all_visible(graphs * (1 + sg_op_flag(op, attrs, "return_mapping")));
}

sg_outputs sg_outputs_dgl_compact(const sg_op *op, sg_attrs attrs) {
    int64_t graphs = number(op, attrs, "num_args") / 2;
    return all_visible(graphs * (1 + sg_op_flag(op, attrs, "return_mapping")));
}
