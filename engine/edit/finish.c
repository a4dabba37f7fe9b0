/* Makes a proper graph of an edited one. Start at `finish`. */
#include "edit/editor.h"
#include "graph/copy.h"
#include "graph/dependencies.h"
#include "graph/entries.h"

typedef struct {
    const sg_editor *editor;
    const sg_graph *graph;
    sg_walk needed, ordered;
    sg_error *err;
} finishing;

static sg_text name_of(const finishing *f, uint32_t node) {
    return sg_node_name_text(f->graph, node);
}

static bool is_removed(const finishing *f, uint32_t node) {
    return sg_graph_node(f->graph, node)->is_removed;
}

static uint32_t step(void *user, uint32_t node, uint32_t position) {
    const finishing *f = user;
    const sg_dependencies without_states = {.graph = f->graph};
    uint32_t other = sg_dependency_at(&without_states, node, position);
    return other < SG_WALK_SKIP && is_removed(f, other) ? SG_WALK_SKIP : other;
}

/* Whoever runs the graph gives it such an input, whether it is read or not. */
static bool is_fixed_input(const sg_graph *graph, uint32_t node) {
    if (!sg_node_is_variable(graph, node)) return false;
    sg_stated stated = sg_value_stated(graph, sg_graph_node(graph, node)->outputs.first);
    return stated.binding != SG_BOUND_BY_NAME && !sg_stated_has_weight(stated);
}

static bool has_effect(const sg_graph *graph, uint32_t node) {
    sg_span outputs = sg_graph_node(graph, node)->outputs;
    for (uint32_t i = 0; graph->pool->has_effects && i < outputs.count; i++)
        if (sg_value_has_effect(graph, outputs.first + i)) return true;
    return sg_node_extras(graph, node)->state;
}

static sg_status find_needed(finishing *f, bool drop_unneeded) {
    const sg_graph *graph = f->graph;
    bool ok = sg_walk_init(&f->needed, graph->nodes.count, step, f);
    for (uint32_t i = 0; ok && i < graph->outputs.count; i++) {
        uint32_t node = sg_value_node(graph, graph->outputs.items[i]);
        if (is_removed(f, node))
            return SG_FAIL(f->err, SG_ERR_INVALID,
                           "output %u of the graph comes from node '%.*s', which was removed",
                           i + 1, SG_SHOWN(name_of(f, node)));
        ok = sg_walk_from(&f->needed, node);
    }
    for (uint32_t node = 0; ok && node < graph->nodes.count; node++)
        if (!is_removed(f, node) &&
            (!drop_unneeded || is_fixed_input(graph, node) || has_effect(graph, node)))
            ok = sg_walk_from(&f->needed, node);
    if (!ok) return SG_OUT_OF_MEMORY(f->err);
    if (f->needed.cycle == SG_NONE) return SG_OK;
    return SG_FAIL(f->err, SG_ERR_INVALID,
                   "expected a graph without cycles, but node '%.*s' depends on itself",
                   SG_SHOWN(name_of(f, f->needed.cycle)));
}

/* Node order is also the order in which states are touched, so it stays as near to that of the ids
 * as the edges allow. */
static bool put_in_order(finishing *f) {
    sg_ids *needed = &f->needed.order;
    sg_ids_sort(needed->items, needed->count);
    bool ok = sg_walk_init(&f->ordered, f->graph->nodes.count, step, f);
    for (uint32_t i = 0; ok && i < needed->count; i++)
        ok = sg_walk_from(&f->ordered, needed->items[i]);
    return ok;
}

static sg_status check_inputs(const finishing *f, uint32_t node) {
    SG_FOR_EACH_PRODUCER(producer, f->graph, node) {
        if (is_removed(f, producer))
            return SG_FAIL(f->err, SG_ERR_INVALID,
                           "node '%.*s': input %u comes from node '%.*s', which was removed",
                           SG_SHOWN(name_of(f, node)), producer_at + 1,
                           SG_SHOWN(name_of(f, producer)));
    }
    return SG_OK;
}

/* Inputs are bound by name. Files do have namesakes, but an edit must not add any. */
static sg_status check_variable_names(const finishing *f) {
    bool *is_taken = SG_ALLOCATE(bool, f->graph->pool->strings.texts.count);
    if (!is_taken) return SG_OUT_OF_MEMORY(f->err);
    sg_status status = SG_OK;
    for (uint32_t i = 0; status == SG_OK && i < f->needed.order.count; i++) {
        uint32_t node = f->needed.order.items[i], name = sg_graph_node(f->graph, node)->name;
        if (!sg_node_is_variable(f->graph, node)) continue;
        if (is_taken[name] && node >= f->editor->first_added)
            status = SG_FAIL(f->err, SG_ERR_INVALID,
                             "expected the new input '%.*s' to have a name that no other input has",
                             SG_SHOWN(name_of(f, node)));
        is_taken[name] = true;
    }
    free(is_taken);
    return status;
}

static bool copy_node(sg_copier *copier, uint32_t node) {
    if (!sg_copy_node(copier, node)) return false;
    sg_graph_newest(copier->to)->is_subgraph = sg_node_fits_body(copier->from, node);
    return true;
}

static sg_graph *copy_and_sort(const finishing *f, uint32_t *places) {
    const sg_ids *order = &f->ordered.order;
    sg_copier copier;
    bool ok = sg_copier_init(&copier, f->graph);
    for (uint32_t i = 0; ok && i < order->count; i++) ok = copy_node(&copier, order->items[i]);
    sg_graph *copy = sg_copier_finish(&copier, ok);
    uint32_t *sorted_ids = sg_ids_new(order->count);
    sg_graph *sorted = copy && sorted_ids ? sg_graph_sorted(copy, sorted_ids) : NULL;
    for (uint32_t node = 0; node < f->graph->nodes.count; node++) places[node] = SG_NONE;
    for (uint32_t i = 0; sorted && i < order->count; i++) places[order->items[i]] = sorted_ids[i];
    sg_graph_free(copy);
    free(sorted_ids);
    return sorted;
}

static sg_status finish(finishing *f, bool drop_unneeded, uint32_t *places, sg_graph **out) {
    SG_TRY(find_needed(f, drop_unneeded));
    if (!put_in_order(f)) return SG_OUT_OF_MEMORY(f->err);
    for (uint32_t i = 0; i < f->ordered.order.count; i++)
        SG_TRY(check_inputs(f, f->ordered.order.items[i]));
    if (f->editor->is_edited) SG_TRY(check_variable_names(f));
    sg_graph *graph = copy_and_sort(f, places);
    bool ok = graph && sg_editor_note_replaced(f->editor, places, graph);
    sg_status status = ok ? sg_graph_settle_entries(graph, f->err) : SG_OUT_OF_MEMORY(f->err);
    if (status == SG_OK)
        *out = graph;
    else
        sg_graph_free(graph);
    return status;
}

sg_status sg_editor_finish(const sg_editor *editor, bool drop_unneeded, uint32_t *places,
                           sg_graph **out, sg_error *err) {
    finishing f = {.editor = editor, .graph = editor->graph, .err = err};
    sg_status status = finish(&f, drop_unneeded, places, out);
    sg_walk_release(&f.needed);
    sg_walk_release(&f.ordered);
    return status;
}
