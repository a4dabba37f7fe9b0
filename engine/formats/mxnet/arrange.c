/* Most graphs are in order already, so each step gives back the graph it got unless it must change
 * something. */
#include "formats/mxnet/arrange.h"

#include "formats/mxnet/mxnet.h"
#include "graph/copy.h"
#include "graph/dependencies.h"

/* An attribute of control flow that lists positions among the variables of one of its bodies. */
typedef struct {
    const char *op, *key;
    uint32_t body;
    bool indexed_by_position; /* Otherwise its entries are positions. */
} locs_attr;

static const locs_attr locs_attrs[] = {
    {"_foreach", "in_data_locs", 0, false},      {"_foreach", "in_state_locs", 0, false},
    {"_foreach", "remain_locs", 0, false},       {"_while_loop", "cond_input_locs", 0, true},
    {"_while_loop", "func_input_locs", 1, true}, {"_while_loop", "func_var_locs", 1, false},
    {"_cond", "cond_input_locs", 0, true},       {"_cond", "then_input_locs", 1, true},
    {"_cond", "else_input_locs", 2, true},
};

/* For each input of an arranged body, its position among the variables; or NULL. */
static uint32_t *input_positions(const sg_graph *body) {
    uint32_t *by_node = sg_ids_new(body->nodes.count), *positions = sg_ids_new(body->inputs.count);
    if (by_node && positions) {
        for (uint32_t node = 0, count = 0; node < body->nodes.count; node++)
            if (sg_node_is_variable(body, node)) by_node[node] = count++;
        for (uint32_t i = 0; i < body->inputs.count; i++)
            positions[i] = by_node[sg_value_node(body, body->inputs.items[i])];
    } else {
        free(positions);
        positions = NULL;
    }
    free(by_node);
    return positions;
}

/* Reorders the inputs of the newest node, a subgraph node, to follow the variables of its body. */
static bool permute_inputs(sg_graph *graph, const sg_graph *body) {
    sg_edge *inputs = &graph->edges.items[sg_graph_newest(graph)->inputs.first];
    uint32_t *positions = input_positions(body);
    sg_edge *old = SG_ALLOCATE(sg_edge, body->inputs.count);
    bool ok = positions && old;
    if (ok) memcpy(old, inputs, body->inputs.count * sizeof *old);
    for (uint32_t i = 0; ok && i < body->inputs.count; i++) inputs[positions[i]] = old[i];
    free(positions);
    free(old);
    return ok;
}

/* Leaves a list that does not fit the body as it is, for MXNet to refuse. */
static bool permute_locs(const locs_attr *locs, const sg_graph *body, sg_attr *attr) {
    sg_strings *strings = &body->pool->strings;
    sg_text text = sg_strings_get(strings, attr->value);
    uint32_t size = body->inputs.count, count = 0, entry;
    uint32_t *positions = input_positions(body), *entries = sg_ids_new(size);
    bool ok = positions && entries, fits = true;
    for (; ok && (entry = sg_number_next(&text)) != SG_NONE; count++) {
        fits = count < size && (locs->indexed_by_position || entry < size);
        if (!fits) break;
        if (locs->indexed_by_position)
            entries[positions[count]] = entry;
        else
            entries[count] = positions[entry];
    }
    if (ok && fits && (count == size || !locs->indexed_by_position)) {
        sg_sink list = {0};
        for (uint32_t i = 0; i < count; i++) {
            if (i) sg_sink_print(&list, ", ");
            sg_sink_number(&list, entries[i]);
        }
        attr->value =
            sg_strings_join(strings, sg_text_of("["), sg_sink_text(&list), sg_text_of("]"));
        ok = !list.failure && attr->value != SG_NONE;
        sg_sink_release(&list);
    }
    free(positions);
    free(entries);
    return ok;
}

/* Makes the newest node bind to its body number `index` as it did before that was arranged. */
static bool rebind(sg_graph *graph, uint32_t index, const sg_graph *body) {
    const sg_node *node = sg_graph_newest(graph);
    if (sg_graph_inputs_follow_nodes(body)) return true;
    if (node->is_subgraph) return permute_inputs(graph, body);
    sg_text op = sg_pool_op_name(graph->pool, node->op);
    for (size_t i = 0; i < sizeof locs_attrs / sizeof *locs_attrs; i++) {
        const locs_attr *locs = &locs_attrs[i];
        if (locs->body != index || !sg_text_is(op, locs->op)) continue;
        uint32_t at = sg_attrs_find(sg_graph_attrs(graph, node->attrs), sg_text_of(locs->key));
        if (at != SG_NONE && !permute_locs(locs, body, &graph->attrs.items[node->attrs.first + at]))
            return false;
    }
    return true;
}

static sg_graph *copy_with_bodies(const sg_graph *graph, sg_graph *const *bodies) {
    sg_copier copier;
    bool ok = sg_copier_init(&copier, graph);
    for (uint32_t node = 0; ok && node < graph->nodes.count; node++) {
        sg_span span = sg_node_extras(graph, node)->bodies;
        ok = sg_copy_all_but_bodies(&copier, node);
        for (uint32_t i = 0; ok && i < span.count; i++)
            ok = sg_graph_add_body(copier.to, bodies[span.first + i]) &&
                 rebind(copier.to, i, bodies[span.first + i]);
    }
    return sg_copier_finish(&copier, ok);
}

static sg_graph *with_arranged_bodies(sg_graph *graph) {
    if (!graph->bodies.count) return sg_graph_share(graph);
    sg_graph **bodies = SG_ALLOCATE(sg_graph *, graph->bodies.count), *result = NULL;
    if (!bodies) return NULL;
    bool ok = true, changed = false;
    for (uint32_t i = 0; ok && i < graph->bodies.count; i++) {
        bodies[i] = sg_mxnet_arrange(graph->bodies.items[i]);
        ok = bodies[i] != NULL;
        changed |=
            ok && (bodies[i] != graph->bodies.items[i] || !sg_graph_inputs_follow_nodes(bodies[i]));
    }
    if (ok) result = changed ? copy_with_bodies(graph, bodies) : sg_graph_share(graph);
    for (uint32_t i = 0; i < graph->bodies.count; i++) sg_graph_free(bodies[i]);
    free(bodies);
    return result;
}

static sg_graph *copy_with_state_deps(const sg_graph *graph) {
    sg_dependencies dependencies = {0};
    sg_copier copier;
    bool ok = sg_copier_init(&copier, graph) && sg_dependencies_init(&dependencies, graph);
    for (uint32_t node = 0; ok && node < graph->nodes.count; node++) {
        uint32_t count = sg_lists_span(&dependencies.by_state, node).count;
        sg_digits digits;
        ok = sg_copy_node(&copier, node) &&
             (!count || sg_graph_add_string_attr(copier.to, SG_MXNET_STATE_DEPS,
                                                 sg_number_text(count, &digits)));
        for (uint32_t i = 0; ok && i < count; i++)
            ok = sg_graph_add_control_dep(copier.to, sg_lists_at(&dependencies.by_state, node, i));
    }
    sg_dependencies_release(&dependencies);
    return sg_copier_finish(&copier, ok);
}

/* MXNet's walk knows nothing of states. If it would change the order of the sorted graph, control
 * dependencies must steer it. They are a last resort: MXNet cannot partition a graph with any. */
static sg_graph *with_state_deps(sg_graph *sorted) {
    bool needed;
    if (!sg_graph_needs_state_order(sorted, &needed)) return NULL;
    return needed ? copy_with_state_deps(sorted) : sg_graph_share(sorted);
}

sg_graph *sg_mxnet_arrange(sg_graph *graph) {
    sg_graph *bound = with_arranged_bodies(graph);
    sg_graph *sorted = bound ? sg_graph_sorted(bound, NULL) : NULL;
    sg_graph_free(bound);
    sg_graph *arranged = sorted ? with_state_deps(sorted) : NULL;
    sg_graph_free(sorted);
    return arranged;
}
