/* Works facts out forwards, from a node's inputs to its outputs. Start at sg_settle. */
#include "facts/column.h"
#include "facts/symbols.h"

/* Past so many steps for each node, a new start is the cheaper way. Only a cycle gets there. */
enum { MOST_STEPS_PER_NODE = 4 };

static sg_status set_fact(sg_column *column, uint32_t value, sg_fact old, sg_fact fact,
                          bool spreads) {
    if (fact == SG_NONE) return SG_OUT_OF_MEMORY(column->err);
    column->facts.items[value] = fact;
    bool ok = fact == old || !spreads || sg_mark_readers_stale(column, value);
    return ok ? SG_OK : SG_OUT_OF_MEMORY(column->err);
}

static sg_status derive_variable(sg_column *column, uint32_t value, bool spreads) {
    sg_fact old = column->facts.items[value], fact = 0;
    /* What a body's node has said of it stands. */
    if (column->is_body && (old || column->is_two_way)) return SG_OK;
    /* A runtime does not hold a body's inputs to their declarations. */
    if (column->is_body && column->aspect == SG_CERTAIN_SHAPE &&
        !sg_column_graph(column)->pool->format->has_certain_declarations &&
        !sg_stated_has_weight(sg_value_stated(sg_column_graph(column), value)))
        return SG_OK;
    if (column->aspect != SG_KIND)
        SG_TRY(sg_stated_seed(sg_column_graph(column), value, column->aspect, &fact, column->err));
    else if (!sg_find_variable_kind(column, value, &fact))
        return SG_OUT_OF_MEMORY(column->err);
    if (column->aspect == SG_CERTAIN_SHAPE) {
        /* The input may be newer than the list. */
        if (!sg_symbols_add_placeholders(sg_column_graph(column), value, &column->placeholders))
            return SG_OUT_OF_MEMORY(column->err);
        fact = sg_symbols_hide(sg_column_graph(column)->pool, &column->placeholders, fact);
    }
    if (column->is_two_way) {
        column->origins.items[value] = (sg_origin){SG_NONE, 0};
        if (!fact && column->aspect == SG_DTYPE && !SG_PUSH(column->untyped, value))
            return SG_OUT_OF_MEMORY(column->err);
    }
    return set_fact(column, value, old, fact, spreads);
}

static sg_status derive_one_way(sg_column *column, uint32_t node, bool spreads) {
    const sg_graph *graph = sg_column_graph(column);
    sg_span outputs = sg_graph_node(graph, node)->outputs;
    sg_rule_answer answer;
    SG_TRY(sg_ask_rule(column, node, &answer));
    for (uint32_t i = 0; i < outputs.count; i++) {
        uint32_t value = outputs.first + i;
        sg_fact fact = answer.outputs[i];
        if (column->aspect != SG_KIND)
            fact = sg_stated_complete(graph, value, column->aspect, fact);
        SG_TRY(set_fact(column, value, column->facts.items[value], fact, spreads));
    }
    return SG_OK;
}

static uint32_t depth_of_inputs(const sg_column *column, uint32_t node) {
    const sg_graph *graph = sg_column_graph(column);
    uint32_t depth = 0;
    for (uint32_t i = 0; i < sg_graph_node(graph, node)->inputs.count; i++) {
        uint32_t value = sg_node_input(graph, node, i).value;
        if (value != SG_NONE && column->origins.items[value].depth > depth)
            depth = column->origins.items[value].depth;
    }
    return depth;
}

/* Inputs that are deeper than an output may rest on it. So that output is given up, with all that
 * follows from it, and is left to grow again. */
static sg_status take_answer(sg_column *column, uint32_t node, const sg_fact *old,
                             const sg_fact *given) {
    sg_span outputs = sg_graph_node(sg_column_graph(column), node)->outputs;
    uint32_t depth = depth_of_inputs(column, node);
    for (uint32_t i = 0; i < outputs.count; i++) {
        sg_origin *origin = &column->origins.items[outputs.first + i];
        sg_fact fact = old[i] && depth > origin->depth ? 0 : given[i];
        origin->teacher = SG_NONE;
        if (fact != old[i]) origin->depth = fact ? depth : 0;
        SG_TRY(set_fact(column, outputs.first + i, old[i], fact, true));
    }
    return SG_OK;
}

static bool clashes(const sg_column *column, uint32_t node, const sg_fact *wanted) {
    const sg_graph *graph = sg_column_graph(column);
    for (uint32_t i = 0; i < sg_graph_node(graph, node)->inputs.count; i++) {
        uint32_t value = sg_node_input(graph, node, i).value;
        sg_fact fact = value == SG_NONE ? 0 : column->facts.items[value];
        if (fact && wanted[i] && !sg_merge_facts(column, fact, wanted[i])) return true;
    }
    return false;
}

/* The rule would take the old facts of the outputs for true, so they are hidden from it. */
static sg_status derive_two_way(sg_column *column, uint32_t node) {
    sg_span outputs = sg_graph_node(sg_column_graph(column), node)->outputs;
    sg_fact *old = SG_ALLOCATE(sg_fact, outputs.count);
    if (!old) return SG_OUT_OF_MEMORY(column->err);
    for (uint32_t i = 0; i < outputs.count; i++) {
        old[i] = column->facts.items[outputs.first + i];
        column->facts.items[outputs.first + i] = 0;
    }
    sg_rule_answer answer;
    sg_status status = sg_ask_rule(column, node, &answer);
    if (status == SG_OK && clashes(column, node, answer.inputs)) column->has_clash = true;
    if (status == SG_OK) status = take_answer(column, node, old, answer.outputs);
    if (status == SG_OK && !sg_let_grow(column, node)) status = SG_OUT_OF_MEMORY(column->err);
    free(old);
    return status;
}

sg_status sg_derive(sg_column *column, uint32_t node, bool spreads) {
    const sg_node *record = sg_graph_node(sg_column_graph(column), node);
    if (record->is_removed) return SG_OK;
    if (record->op == SG_NONE) return derive_variable(column, record->outputs.first, spreads);
    return column->is_two_way ? derive_two_way(column, node)
                              : derive_one_way(column, node, spreads);
}

static bool enter(sg_column *column, uint32_t node) {
    column->flags.items[node] |= SG_IS_ON_STACK;
    return SG_PUSH(column->stack, ((sg_walk_frame){node, 0})) && sg_unteach(column, node);
}

/* The next producer of the top node's inputs that is stale itself, or SG_NONE. Nodes of one rank
 * come in no order, and this keeps a node from being worked out from inputs that are not there. */
static uint32_t next_stale_input(sg_column *column) {
    const sg_graph *graph = sg_column_graph(column);
    sg_walk_frame *top = &column->stack.items[column->stack.count - 1];
    while (top->position < sg_graph_node(graph, top->item)->inputs.count) {
        uint32_t producer = sg_producer_of(graph, top->item, top->position++);
        if (producer == SG_NONE) continue;
        uint8_t flags = column->flags.items[producer];
        if (flags & SG_IS_ON_STACK) column->has_cycle = true;
        if (flags & SG_IS_STALE && !(flags & SG_IS_ON_STACK)) return producer;
    }
    return SG_NONE;
}

sg_status sg_settle(sg_column *column, uint32_t most_rank) {
    size_t steps_left = MOST_STEPS_PER_NODE * (size_t)column->flags.count;
    for (;;) {
        uint32_t node =
            column->stack.count ? next_stale_input(column) : sg_next_stale(column, most_rank);
        if (node != SG_NONE) {
            if (!enter(column, node)) return SG_OUT_OF_MEMORY(column->err);
            continue;
        }
        if (!column->stack.count) return SG_OK;
        if (!steps_left--) return SG_FAIL(column->err, SG_ERR_INVALID, "expected facts to settle");
        node = column->stack.items[--column->stack.count].item;
        column->flags.items[node] &= (uint8_t) ~(SG_IS_STALE | SG_IS_ON_STACK);
        SG_TRY(sg_derive(column, node, true));
    }
}
