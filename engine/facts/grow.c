/* Inference in both directions. A node's rule says what follows from the facts around it, for its
 * inputs as well as its outputs, and is run again whenever one of those grows. Facts only ever grow
 * here, so this ends. Start at sg_grow_facts. */
#include "facts/column.h"

/* A fact, and where it comes from. */
typedef struct {
    sg_fact fact;
    sg_origin origin;
    uint32_t maker;   /* The value's own node if that gave it, and else SG_NONE. */
    const char *side; /* These two say where the value is, for a message. */
    uint32_t position;
} finding;

bool sg_let_grow(sg_column *column, uint32_t node) {
    const sg_node *record = sg_graph_node(sg_column_graph(column), node);
    uint8_t *flags = &column->flags.items[node];
    if (*flags & SG_MAY_GROW || record->op == SG_NONE || record->is_removed) return true;
    *flags |= SG_MAY_GROW;
    return SG_PUSH(column->growing, node);
}

sg_fact sg_merge_facts(const sg_column *column, sg_fact a, sg_fact b) {
    if (a == b || column->aspect == SG_DTYPE) return a == b ? a : 0;
    sg_pool *pool = sg_column_graph(column)->pool;
    sg_shape_view first = sg_shape_open(pool, a), second = sg_shape_open(pool, b);
    return sg_shapes_may_be_equal(first, second) ? sg_shapes_join(pool, first, second) : 0;
}

static sg_fact_text show(const sg_column *column, sg_fact fact) {
    const sg_pool *pool = sg_column_graph(column)->pool;
    if (column->aspect != SG_DTYPE) return sg_shape_view_show(pool, sg_shape_open(pool, fact));
    sg_fact_text shown;
    snprintf(shown.text, sizeof shown.text, "%s", sg_dtype_name((sg_dtype)fact));
    return shown;
}

static sg_status fail_mismatch(const sg_column *column, uint32_t value, finding found) {
    const sg_graph *graph = sg_column_graph(column);
    uint32_t name = sg_value_name(graph, value);
    if (name == SG_NONE) return SG_OUT_OF_MEMORY(column->err);
    return SG_FAIL(column->err, SG_ERR_INVALID,
                   "expected %s %u, '%.*s', to have %s %s, but it has %s", found.side,
                   found.position + 1, SG_SHOWN(sg_graph_string(graph, name)),
                   column->aspect == SG_DTYPE ? "type" : "shape", show(column, found.fact).text,
                   show(column, column->facts.items[value]).text);
}

static void note_origin(sg_origin *origin, sg_origin more) {
    if (more.depth > origin->depth) origin->depth = more.depth;
    if (more.teacher == SG_NONE || more.teacher == origin->teacher) return;
    origin->teacher = origin->teacher == SG_NONE ? more.teacher : SG_SEVERAL_TEACHERS;
}

static bool let_neighbours_grow(sg_column *column, uint32_t value, uint32_t maker) {
    uint32_t producer = sg_value_node(sg_column_graph(column), value);
    if (producer != maker && !sg_let_grow(column, producer)) return false;
    sg_readers readers = sg_readers_of(&column->editor->uses, value);
    for (uint32_t node; (node = sg_next_reader(&readers)) != SG_NONE;)
        if (!sg_let_grow(column, node)) return false;
    return true;
}

static sg_status learn(sg_column *column, uint32_t value, finding found) {
    const sg_graph *graph = sg_column_graph(column);
    if (!found.fact || value == SG_NONE ||
        sg_graph_node(graph, sg_value_node(graph, value))->is_removed)
        return SG_OK;
    sg_fact old = column->facts.items[value];
    sg_fact merged = old ? sg_merge_facts(column, old, found.fact) : found.fact;
    if (merged == old) return SG_OK;
    if (merged == SG_NONE) return SG_OUT_OF_MEMORY(column->err);
    if (!merged) return fail_mismatch(column, value, found);
    column->facts.items[value] = merged;
    note_origin(&column->origins.items[value], found.origin);
    return let_neighbours_grow(column, value, found.maker) ? SG_OK : SG_OUT_OF_MEMORY(column->err);
}

static uint32_t deeper(uint32_t a, uint32_t b) { return a > b ? a : b; }

/* The depth of what the node's rule goes by. With `all` false, that leaves out what the node itself
 * has said before. */
static uint32_t depth_around(const sg_column *column, uint32_t node, bool all) {
    const sg_graph *graph = sg_column_graph(column);
    const sg_node *record = sg_graph_node(graph, node);
    const sg_origin *origins = column->origins.items;
    uint32_t depth = 0;
    for (uint32_t i = 0; i < record->inputs.count; i++) {
        uint32_t value = sg_node_input(graph, node, i).value;
        if (value != SG_NONE && (all || origins[value].teacher != node))
            depth = deeper(depth, origins[value].depth);
    }
    for (uint32_t i = 0; i < record->outputs.count; i++)
        if (origins[record->outputs.first + i].teacher != SG_NONE)
            depth = deeper(depth, origins[record->outputs.first + i].depth);
    return depth;
}

static sg_status learn_answer(sg_column *column, uint32_t node, sg_rule_answer answer) {
    const sg_graph *graph = sg_column_graph(column);
    const sg_node *record = sg_graph_node(graph, node);
    sg_origin taught = {node, depth_around(column, node, false) + 1};
    for (uint32_t i = 0; i < record->inputs.count; i++)
        SG_TRY(learn(column, sg_node_input(graph, node, i).value,
                     (finding){answer.inputs[i], taught, SG_NONE, "input", i}));
    sg_origin made = {SG_NONE, depth_around(column, node, true)};
    for (uint32_t i = 0; i < record->outputs.count; i++) {
        uint32_t value = record->outputs.first + i;
        sg_fact fact = answer.outputs[i];
        /* The rules must agree with each other, so a claim only fills a gap. */
        if (!fact) fact = sg_stated_complete(graph, value, column->aspect, 0);
        if (fact == SG_NONE) return SG_OUT_OF_MEMORY(column->err);
        SG_TRY(learn(column, value, (finding){fact, made, node, "output", i}));
    }
    return SG_OK;
}

static sg_status grow_at(sg_column *column, uint32_t node) {
    const sg_graph *graph = sg_column_graph(column);
    const sg_node *record = sg_graph_node(graph, node);
    column->flags.items[node] &= (uint8_t)~SG_MAY_GROW;
    if (record->is_removed) return SG_OK;
    sg_rule_answer answer;
    SG_TRY(sg_ask_rule(column, node, &answer));
    sg_status status = learn_answer(column, node, answer);
    if (status == SG_ERR_INVALID)
        sg_error_prefix(column->err, "node '%.*s' (%.*s)",
                        SG_SHOWN(sg_graph_string(graph, record->name)),
                        SG_SHOWN(sg_node_shown_op(graph, node)));
    return status;
}

static sg_status drain(sg_column *column) {
    for (uint32_t i = 0; i < column->growing.count; i++)
        SG_TRY(grow_at(column, column->growing.items[i]));
    column->growing.count = 0;
    return SG_OK;
}

/* Defaults come one at a time, since each may settle the types of the variables after it. */
sg_status sg_grow_facts(sg_column *column) {
    SG_TRY(drain(column));
    for (uint32_t i = 0; i < column->untyped.count; i++) {
        uint32_t value = column->untyped.items[i];
        if (column->facts.items[value]) continue;
        sg_fact dtype = sg_stated_default_dtype(sg_column_graph(column), value);
        SG_TRY(learn(column, value, (finding){dtype, {SG_NONE, 1}, SG_NONE, "input", 0}));
        SG_TRY(drain(column));
    }
    column->untyped.count = 0;
    return SG_OK;
}

sg_status sg_learn_ends(sg_column *column, const sg_ids *values, const sg_fact *facts,
                        const char *side) {
    for (uint32_t i = 0; i < values->count; i++)
        SG_TRY(
            learn(column, values->items[i], (finding){facts[i], {SG_NONE, 0}, SG_NONE, side, i}));
    return sg_grow_facts(column);
}
