/* Each body is copied straight into the one new graph, by a copier of its own. The functions call
 * each other once per level of nesting, which readers limit. */
#include "graph/inline.h"

#include "graph/control_labels.h"
#include "graph/copy.h"
#include "graph/dependencies.h"
#include "support/number.h"

typedef struct {
    sg_strings labels;          /* The control labels met so far... */
    SG_ARRAY(sg_span) labelled; /* ...and the new nodes that each one's node became. */
} label_table;

/* A few bytes of calls within calls could stand for any number of nodes. */
enum { MOST_SPECIALIZED_NODES = SG_MOST_NODES / 10 };

/* What is asked for, and what all levels share. */
typedef struct {
    uint32_t only_run; /* If not 0, only its subgraph nodes are expanded, and only at the top. */
    bool keeps_swaps;
    unsigned depth;
    size_t specialized_nodes;
} inlining;

/* The copying of one graph or body. */
typedef struct {
    sg_copier copier;
    label_table *labels;
    inlining *task;
    sg_span *became;     /* For each node, the new nodes that stand for it. */
    sg_ids waits;        /* What the node in hand waits for, among the new nodes. */
    uint32_t inherited;  /* How many of `waits` come from the subgraph nodes around it. */
    bool is_expanded;    /* It is the body of a subgraph node. */
    bool keeps_file_ids; /* False where they count within a body of the file. */
} level;

static bool copy_nodes(level *here);
static sg_graph *inline_all(const sg_graph *graph, inlining *task);

static bool wait_for(level *here, sg_span nodes) {
    for (uint32_t i = 0; i < nodes.count; i++)
        if (!SG_PUSH(here->waits, nodes.first + i)) return false;
    return true;
}

static bool wait_for_labels(level *here, sg_text labels) {
    for (uint32_t label; (label = sg_number_next(&labels)) != SG_NONE;) {
        sg_digits digits;
        uint32_t id = sg_strings_find(&here->labels->labels, sg_number_text(label, &digits));
        /* A body that is inlined on its own lacks the nodes outside it. */
        if (id < here->labels->labelled.count && !wait_for(here, here->labels->labelled.items[id]))
            return false;
    }
    return true;
}

static bool find_waits(level *here, uint32_t node) {
    const sg_graph *from = here->copier.from;
    here->waits.count = here->inherited;
    if (sg_node_is_variable(from, node)) return true;
    sg_text labels = sg_attrs_get(sg_node_attrs(from, node), SG_CONTROL_WAITS);
    if (labels.bytes) return wait_for_labels(here, labels);
    for (uint32_t i = 0; i < sg_node_extras(from, node)->control_deps.count; i++)
        if (!wait_for(here, here->became[sg_node_control_dep(from, node, i)])) return false;
    return true;
}

static bool note_label(level *here, uint32_t node) {
    label_table *table = here->labels;
    sg_text label = sg_attrs_get(sg_node_attrs(here->copier.from, node), SG_CONTROL_LABEL);
    if (!label.bytes) return true;
    uint32_t id = sg_strings_intern(&table->labels, label);
    if (id >= table->labelled.count)
        return id != SG_NONE && SG_PUSH(table->labelled, here->became[node]);
    table->labelled.items[id] = here->became[node];
    return true;
}

static void undo_swap(sg_graph *graph, sg_text text) {
    sg_span inputs = sg_graph_newest(graph)->inputs;
    uint32_t position = sg_number_next(&text);
    if (position >= inputs.count) return;
    sg_edge *edges = &graph->edges.items[inputs.first], first = edges[0];
    edges[0] = edges[position];
    edges[position] = first;
}

/* Leaves out what partitioning has noted on the node. */
static bool restore_attrs(level *here, uint32_t node) {
    sg_copier *copier = &here->copier;
    sg_attrs attrs = sg_node_attrs(copier->from, node);
    for (uint32_t i = 0; i < attrs.count; i++) {
        sg_text key = sg_strings_get(attrs.strings, attrs.items[i].key);
        if (sg_text_is(key, SG_CONTROL_LABEL) || sg_text_is(key, SG_CONTROL_WAITS)) continue;
        if (here->is_expanded && !here->task->keeps_swaps && sg_text_is(key, SG_SWAPPED_INPUT))
            undo_swap(copier->to, sg_strings_get(attrs.strings, attrs.items[i].value));
        else if (!sg_graph_add_attr(copier->to, attrs.items[i]))
            return false;
    }
    return true;
}

static bool copy_plain_node(level *here, uint32_t node) {
    sg_copier *copier = &here->copier;
    bool ok = sg_copy_bare_node(copier, node) && sg_copy_inputs(copier, node) &&
              restore_attrs(here, node);
    if (ok && !here->keeps_file_ids) sg_graph_newest(copier->to)->file_id = SG_NONE;
    for (uint32_t i = 0; ok && i < here->waits.count; i++)
        ok = sg_graph_add_control_dep(copier->to, here->waits.items[i]);
    if (here->task->only_run) return ok && sg_copy_bodies(copier, node);
    for (uint32_t i = 0; ok && i < sg_node_extras(copier->from, node)->bodies.count; i++) {
        sg_graph *body = inline_all(sg_node_body(copier->from, node, i), here->task);
        ok = body && sg_graph_add_body(copier->to, body);
        sg_graph_free(body);
    }
    return ok;
}

/* Makes each variable of the body stand for the matching input of its node. */
static void bind_inputs(const level *outer, uint32_t node, level *inner) {
    const sg_graph *body = inner->copier.from;
    for (uint32_t i = 0; i < body->inputs.count; i++) {
        uint32_t value = outer->copier.values[sg_node_input(outer->copier.from, node, i).value];
        inner->copier.values[body->inputs.items[i]] = value;
        inner->became[sg_value_node(body, body->inputs.items[i])] =
            (sg_span){sg_value_node(outer->copier.to, value), 1};
    }
}

/* Outside the body, an output goes by the name that the subgraph node gave it. */
static bool bind_output(sg_copier *outer, uint32_t output, uint32_t value, bool is_new) {
    bool has_name = outer->from->values.items[output].name != SG_NONE &&
                    !sg_value_is_absent(outer->from, output);
    outer->values[output] = value;
    return !is_new || !has_name || sg_copy_value(outer, output, value);
}

static bool expand(level *outer, uint32_t node, const sg_graph *body) {
    const sg_node *record = sg_graph_node(outer->copier.from, node);
    level inner = {
        .copier = {body, outer->copier.to, sg_ids_new(body->nodes.count),
                   sg_ids_new(body->values.count)},
        .labels = outer->labels,
        .task = outer->task,
        .became = SG_ALLOCATE(sg_span, body->nodes.count),
        .waits = outer->waits, /* It may grow, so it is handed back below. */
        .inherited = outer->waits.count,
        .is_expanded = true,
        .keeps_file_ids =
            outer->keeps_file_ids && record->is_subgraph && record->file_id == SG_NONE,
    };
    bool ok = inner.copier.nodes && inner.copier.values && inner.became;
    uint32_t first_new = outer->copier.to->values.count;
    if (ok) bind_inputs(outer, node, &inner);
    ok = ok && copy_nodes(&inner);
    for (uint32_t i = 0; ok && i < body->outputs.count; i++) {
        uint32_t value = inner.copier.values[body->outputs.items[i]];
        ok = bind_output(&outer->copier, record->outputs.first + i, value, value >= first_new);
    }
    outer->waits = inner.waits;
    free(inner.copier.nodes);
    free(inner.copier.values);
    free(inner.became);
    return ok;
}

static bool is_to_expand(const level *here, uint32_t node) {
    const sg_graph *from = here->copier.from;
    if (!sg_graph_node(from, node)->is_subgraph) return false;
    return !here->task->only_run ||
           (!here->is_expanded && sg_node_extras(from, node)->made_by == here->task->only_run);
}

static bool copy_or_expand(level *here, uint32_t node) {
    const sg_graph *from = here->copier.from;
    if (is_to_expand(here, node)) return expand(here, node, sg_node_body(from, node, 0));
    const sg_format *format = from->pool->format;
    inlining *task = here->task;
    sg_graph *body = NULL;
    if (format->specialize && !task->only_run && task->specialized_nodes < MOST_SPECIALIZED_NODES &&
        !format->specialize(from, node, task->depth, &body))
        return false;
    if (!body) return copy_plain_node(here, node);
    task->specialized_nodes += body->nodes.count + 1;
    bool ok = expand(here, node, body);
    sg_graph_free(body);
    return ok;
}

static bool copy_nodes(level *here) {
    bool ok = true;
    here->task->depth++;
    for (uint32_t node = 0; ok && node < here->copier.from->nodes.count; node++) {
        if (here->became[node].count) continue; /* A variable that is bound. */
        uint32_t first = here->copier.to->nodes.count;
        ok = find_waits(here, node) && copy_or_expand(here, node);
        here->became[node] = (sg_span){first, here->copier.to->nodes.count - first};
        ok = ok && note_label(here, node);
    }
    here->task->depth--;
    return ok;
}

/* `values` may be NULL. */
static sg_graph *flatten(const sg_graph *graph, inlining *task, sg_span *nodes, uint32_t *values) {
    label_table labels = {0};
    level top = {.labels = &labels, .task = task, .became = nodes, .keeps_file_ids = true};
    memset(nodes, 0, graph->nodes.count * sizeof *nodes);
    bool ok = sg_copier_init(&top.copier, graph) && copy_nodes(&top);
    if (ok && values) memcpy(values, top.copier.values, graph->values.count * sizeof *values);
    free(top.waits.items);
    free(labels.labelled.items);
    sg_strings_release(&labels.labels);
    return sg_copier_finish(&top.copier, ok);
}

static sg_graph *inline_all(const sg_graph *graph, inlining *task) {
    sg_span *nodes = SG_ALLOCATE(sg_span, graph->nodes.count);
    sg_graph *flat = nodes ? flatten(graph, task, nodes, NULL) : NULL;
    sg_graph *sorted = flat ? sg_graph_sorted(flat, NULL) : NULL;
    sg_graph_free(flat);
    free(nodes);
    return sorted;
}

sg_graph *sg_graph_inline(const sg_graph *graph) { return inline_all(graph, &(inlining){0}); }

sg_graph *sg_graph_expand(const sg_graph *graph, uint32_t run, sg_span *nodes, uint32_t *values) {
    return flatten(graph, &(inlining){.only_run = run, .keeps_swaps = true}, nodes, values);
}

sg_graph *sg_graph_dissolve(const sg_graph *graph, uint32_t run, sg_span *nodes) {
    return flatten(graph, &(inlining){.only_run = run}, nodes, NULL);
}
