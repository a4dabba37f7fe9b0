#include "registry/op.h"

#include "support/number.h"

static bool lists(const char *const *names, sg_text name) {
    for (; *names; names++)
        if (sg_text_is(name, *names)) return true;
    return false;
}

bool sg_op_matches(const sg_op *op, sg_text spelling) {
    if (sg_text_starts_with(spelling, "@")) return lists(op->groups, sg_text_after(spelling, 1));
    return sg_text_is(spelling, op->name) || lists(op->aliases, spelling);
}

static bool is_within(sg_opsets opsets, uint32_t opset) {
    return opset ? opset >= opsets.first && (!opsets.last || opset <= opsets.last) : !opsets.last;
}

const sg_param *sg_op_param(const sg_op *op, sg_text name, uint32_t opset) {
    for (const sg_param *param = op->params; param->name; param++)
        if (sg_text_is(name, param->name) && is_within(param->opsets, opset)) return param;
    return NULL;
}

sg_text sg_op_setting(const sg_op *op, sg_attrs attrs, const char *name) {
    sg_text text = sg_attrs_get(attrs, name);
    if (text.bytes) return text;
    const sg_param *param = sg_op_param(op, sg_text_of(name), attrs.opset);
    return sg_text_of(param ? param->default_text : NULL);
}

bool sg_op_flag(const sg_op *op, sg_attrs attrs, const char *name) {
    sg_text text = sg_op_setting(op, attrs, name);
    return sg_text_is(text, "1") || sg_text_is(text, "True") || sg_text_is(text, "true") ||
           sg_text_is(text, "TRUE");
}

static bool is_set_to(const sg_op *op, sg_attrs attrs, const char *name, const char *value) {
    if (strcmp(value, "True") == 0) return sg_op_flag(op, attrs, name);
    if (strcmp(value, "False") == 0) return !sg_op_flag(op, attrs, name);
    sg_text text = sg_op_setting(op, attrs, name);
    if (sg_text_is(text, value)) return true;
    /* A whole number may have a decimal point. */
    return sg_is_digit(*value) && sg_text_starts_with(text, value) &&
           sg_text_is(sg_text_after(text, strlen(value)), ".0");
}

bool sg_op_admits(const sg_op *op, sg_attrs attrs, sg_text spelling) {
    if (!op || !op->conditions || !sg_text_starts_with(spelling, "@")) return true;
    for (const sg_condition *it = op->conditions; it->group; it++)
        if (sg_text_is(sg_text_after(spelling, 1), it->group) &&
            !is_set_to(op, attrs, it->param, it->equals))
            return false;
    return true;
}

static bool is_present(const sg_op *op, sg_attrs attrs, const sg_input *input) {
    if (!input->only_if) return is_within(input->opsets, attrs.opset);
    return is_set_to(op, attrs, input->only_if, input->equals);
}

const sg_input *sg_op_input(const sg_op *op, sg_attrs attrs, uint32_t position) {
    for (const sg_input *input = op->inputs; input->name; input++)
        if (is_present(op, attrs, input) && position-- == 0) return input;
    return NULL;
}

uint32_t sg_op_input_count(const sg_op *op, sg_attrs attrs) {
    if (!op->inputs_are_exact) return SG_NONE;
    if (op->key_var_num_args) return sg_number_read(sg_op_setting(op, attrs, op->key_var_num_args));
    uint32_t count = 0;
    for (const sg_input *input = op->inputs; input->name; input++)
        count += is_present(op, attrs, input);
    return count;
}

uint32_t sg_op_least_inputs(const sg_op *op, sg_attrs attrs) {
    uint32_t count = 0;
    for (const sg_input *input; (input = sg_op_input(op, attrs, count)) && !input->is_optional;)
        count++;
    return count;
}

/* An attribute that makes no sense leaves the count unknown; judging it is the runtime's job. */
sg_outputs sg_outputs_counted(const sg_op *op, sg_attrs attrs) {
    uint32_t count = sg_number_read(sg_op_setting(op, attrs, op->rule_param));
    if (count == SG_NONE) count = 0;
    if (count > SG_MOST_OUTPUTS) count = SG_MOST_OUTPUTS + 1;
    return (sg_outputs){count, count};
}

sg_outputs sg_op_outputs(const sg_op *op, sg_attrs attrs) {
    return op->output_rule ? op->output_rule(op, attrs) : op->outputs;
}

bool sg_op_writes(const sg_op *op, sg_attrs attrs, uint32_t position) {
    if (op->names_its_states) {
        const sg_input *input = sg_op_input(op, attrs, position);
        return input && input->is_state;
    }
    if (op->write_period) position %= op->write_period;
    return position < 32 && (op->written_inputs >> position & 1);
}

bool sg_input_is_weight(const sg_input *input) {
    static const char *const names[] = {"weight",      "bias",       "gamma",      "beta",
                                        "moving_mean", "moving_var", "moving_avg", "parameters"};
    for (size_t i = 0; input && i < sizeof names / sizeof *names; i++)
        if (strcmp(input->name, names[i]) == 0) return true;
    return false;
}

bool sg_input_is_statistic(const sg_input *input) {
    return input && sg_text_starts_with(sg_text_of(input->name), "moving_");
}
