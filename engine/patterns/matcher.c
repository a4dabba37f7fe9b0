/* Sets a search up, and remembers what it has asked. */
#include "patterns/matcher.h"

#include <math.h>

static bool answers_to(const sg_matcher *m, uint32_t op, sg_text spelling) {
    return sg_op_answers_to(m->graph->pool, op, m->ops[op].record, spelling);
}

static void describe_op(sg_matcher *m, uint32_t op) {
    const sg_query *query = m->query;
    m->ops[op].record = sg_registry_find_id(query->registry, m->graph->pool, op);
    m->ops[op].is_commutative = answers_to(m, op, sg_text_of("@commutative"));
    for (uint32_t i = 0; i < query->arithmetic_count; i++)
        if (answers_to(m, op, query->arithmetic[i].op))
            m->ops[op].arithmetic = &query->arithmetic[i];
}

/* `ops` is filled in for the terms before this one. */
static bool may_give(const sg_matcher *m, const sg_pattern *pattern, const sg_term *term,
                     uint32_t op, const bool *ops) {
    const sg_arithmetic *arithmetic = m->ops[op].arithmetic;
    int sign = arithmetic ? arithmetic->sign : 0;
    switch (term->kind) {
    case SG_TERM_CALL:
        return answers_to(m, op, term->op);
    case SG_TERM_POWER:
        return sign == '^';
    case SG_TERM_SUM:
        return sign == '+' || sign == '-';
    case SG_TERM_PRODUCT:
        return sign == '*' || sign == '/';
    default:
        for (uint32_t i = 0; i < term->operands.count; i++)
            if (ops[(size_t)pattern->operands[term->operands.first + i] * m->op_count + op])
                return true;
        return false;
    }
}

/* `states` is filled in for the terms before this one. */
static bool needs_node(const sg_pattern *pattern, const sg_term *term,
                       const sg_term_state *states) {
    if (term->kind != SG_TERM_CHOICE)
        return term->kind == SG_TERM_CALL || term->kind > SG_TERM_CHOICE;
    for (uint32_t i = 0; i < term->operands.count; i++)
        if (!states[pattern->operands[term->operands.first + i]].needs_node) return false;
    return true;
}

static bool has_op_for(const sg_matcher *m, const sg_term *term, const bool *ops) {
    bool must_invert = term->kind >= SG_TERM_SUM && term->first_inverted < term->operands.count;
    for (uint32_t op = 0; op < m->op_count; op++)
        if (ops[op] && (!must_invert || sg_arithmetic_inverts(m->ops[op].arithmetic))) return true;
    return false;
}

static bool is_possible(const sg_matcher *m, const sg_pattern *pattern, uint32_t index,
                        const sg_pattern_state *state) {
    const sg_term *term = &pattern->terms[index];
    uint32_t possible = 0;
    for (uint32_t i = 0; i < term->operands.count; i++)
        possible += state->terms[pattern->operands[term->operands.first + i]].is_possible;
    if (term->kind == SG_TERM_CHOICE) return possible > 0;
    return possible == term->operands.count &&
           (!state->terms[index].needs_node ||
            has_op_for(m, term, &state->ops[(size_t)index * m->op_count]));
}

static bool prepare_pattern(const sg_matcher *m, const sg_pattern *pattern,
                            sg_pattern_state *state) {
    state->terms = SG_ALLOCATE(sg_term_state, pattern->term_count);
    state->ops = SG_ALLOCATE(bool, (size_t)pattern->term_count * m->op_count);
    if (!state->terms || !state->ops) return false;
    for (uint32_t term = 0; term < pattern->term_count; term++) {
        state->terms[term].bound = SG_NO_OPERAND;
        state->terms[term].needs_node = needs_node(pattern, &pattern->terms[term], state->terms);
        for (uint32_t op = 0; op < m->op_count; op++)
            state->ops[(size_t)term * m->op_count + op] =
                may_give(m, pattern, &pattern->terms[term], op, state->ops);
        state->terms[term].is_possible = is_possible(m, pattern, term, state);
    }
    return true;
}

sg_status sg_matcher_init(sg_matcher *m, const sg_query *query, sg_error *err) {
    const sg_graph *graph = query->graph;
    uint32_t op_count = graph->pool->ops.texts.count;
    *m = (sg_matcher){.query = query,
                      .graph = graph,
                      .err = err,
                      .op_count = op_count,
                      .ops = SG_ALLOCATE(sg_op_state, op_count),
                      .patterns = SG_ALLOCATE(sg_pattern_state, query->pattern_count),
                      .scalar_of = SG_ALLOCATE(uint32_t, graph->values.count),
                      .holds = SG_ALLOCATE(uint16_t, graph->nodes.count),
                      .most_steps = SG_MOST_MATCH_STEPS};
    if (!m->ops || !m->patterns || !m->scalar_of || !m->holds) return SG_OUT_OF_MEMORY(err);
    for (uint32_t op = 0; op < op_count; op++) describe_op(m, op);
    for (uint32_t i = 0; i < query->pattern_count; i++)
        if (!prepare_pattern(m, &query->patterns[i], &m->patterns[i])) return SG_OUT_OF_MEMORY(err);
    return SG_OK;
}

void sg_matcher_release(sg_matcher *m) {
    for (uint32_t i = 0; m->patterns && i < m->query->pattern_count; i++) {
        free(m->patterns[i].terms);
        free(m->patterns[i].ops);
    }
    free(m->patterns);
    free(m->ops);
    free(m->scalar_of);
    free(m->scalars.items);
    free(m->members.items);
    free(m->holds);
}

bool sg_matcher_check(sg_matcher *m, sg_status status) {
    if (m->status == SG_OK) m->status = status;
    m->is_over |= m->status != SG_OK;
    return m->status == SG_OK;
}

static sg_scalar scalar_of(sg_matcher *m, sg_operand operand) {
    uint32_t *place = operand.value == SG_NONE ? NULL : &m->scalar_of[operand.value];
    if (place && *place) return m->scalars.items[*place - 1];
    sg_scalar scalar = {0};
    if (!sg_matcher_check(m, m->query->read_scalar(m->query->user, operand, &scalar, m->err)))
        return (sg_scalar){0};
    if (place && SG_PUSH(m->scalars, scalar)) *place = m->scalars.count;
    return scalar;
}

bool sg_matcher_is_number(sg_matcher *m, sg_operand operand, double number) {
    if (operand.value == SG_NONE && operand.holder == SG_NONE) return false;
    sg_scalar scalar = scalar_of(m, operand);
    if (!scalar.is_number || !isfinite(number)) return scalar.is_number && scalar.number == number;
    return fabs(scalar.number - number) <= scalar.tolerance * fabs(number);
}

bool sg_matcher_hold_same(sg_matcher *m, sg_operand first, sg_operand second) {
    sg_scalar one = scalar_of(m, first);
    sg_scalar other = one.is_number ? scalar_of(m, second) : one;
    return other.is_number && one.number == other.number;
}

bool sg_matcher_passes(sg_matcher *m, uint32_t term, uint32_t node) {
    if (m->skips_callbacks) return true;
    sg_term_state *state = &m->patterns[m->pattern].terms[term];
    if (state->tested_node == node + 1) return state->has_passed;
    state->tested_node = node + 1;
    state->has_passed = false;
    return sg_matcher_check(m, m->query->test(m->query->user, m->pattern, term, node,
                                              &state->has_passed, m->err)) &&
           state->has_passed;
}
