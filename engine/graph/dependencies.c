#include "graph/dependencies.h"

#include "graph/copy.h"

/* The accesses to a state since it was last written. */
typedef struct {
    bool is_state;
    uint32_t writer;      /* A node. */
    uint32_t newest_read; /* An edge. */
} history;

typedef struct {
    uint32_t node;
    uint32_t older; /* The edge that read the same state before this one. */
} read_link;

static bool add_other(sg_lists *lists, uint32_t node, uint32_t earlier) {
    return earlier == SG_NONE || earlier == node || sg_lists_add(lists, earlier);
}

static bool order_access(const sg_graph *graph, uint32_t node, uint32_t edge, history *state,
                         read_link *reads, sg_lists *lists) {
    if (!add_other(lists, node, state->writer)) return false;
    if (!graph->edges.items[edge].writes) {
        reads[edge] = (read_link){node, state->newest_read};
        state->newest_read = edge;
        return true;
    }
    for (uint32_t read = state->newest_read; read != SG_NONE; read = reads[read].older)
        if (!add_other(lists, node, reads[read].node)) return false;
    *state = (history){true, node, SG_NONE};
    return true;
}

static bool order_accesses(const sg_graph *graph, history *states, read_link *reads,
                           sg_lists *lists) {
    for (uint32_t edge = 0; edge < graph->edges.count; edge++)
        if (graph->edges.items[edge].writes)
            states[graph->edges.items[edge].value] = (history){true, SG_NONE, SG_NONE};
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        sg_span inputs = sg_graph_node(graph, node)->inputs;
        for (uint32_t edge = inputs.first; edge < inputs.first + inputs.count; edge++) {
            uint32_t value = graph->edges.items[edge].value;
            if (value != SG_NONE && states[value].is_state &&
                !order_access(graph, node, edge, &states[value], reads, lists))
                return false;
        }
        if (!sg_lists_close(lists)) return false;
    }
    return true;
}

static bool has_state(const sg_graph *graph) {
    for (uint32_t edge = 0; edge < graph->edges.count; edge++)
        if (graph->edges.items[edge].writes) return true;
    return false;
}

bool sg_dependencies_init(sg_dependencies *dependencies, const sg_graph *graph) {
    *dependencies = (sg_dependencies){.graph = graph};
    if (!has_state(graph)) return true;
    history *states = SG_ALLOCATE(history, graph->values.count);
    read_link *reads = SG_ALLOCATE(read_link, graph->edges.count);
    bool ok = states && reads && order_accesses(graph, states, reads, &dependencies->by_state);
    free(states);
    free(reads);
    return ok;
}

void sg_dependencies_release(sg_dependencies *dependencies) {
    sg_lists_release(&dependencies->by_state);
}

static uint32_t step(void *dependencies, uint32_t node, uint32_t position) {
    return sg_dependency_at(dependencies, node, position);
}

static bool walk_graph(sg_dependencies *dependencies, sg_walk *walk) {
    const sg_graph *graph = dependencies->graph;
    bool ok = sg_walk_init(walk, graph->nodes.count, step, dependencies);
    for (uint32_t i = 0; ok && i < graph->outputs.count; i++)
        ok = sg_walk_from(walk, sg_value_node(graph, graph->outputs.items[i]));
    for (uint32_t node = 0; ok && walk->order.count < graph->nodes.count; node++)
        ok = sg_walk_from(walk, node);
    return ok;
}

static bool kept_order(const sg_walk *walk) {
    for (uint32_t i = 0; i < walk->order.count; i++)
        if (walk->order.items[i] != i) return false;
    return true;
}

static sg_graph *copy_in_order(const sg_graph *graph, const sg_ids *order) {
    sg_copier copier;
    bool ok = sg_copier_init(&copier, graph);
    for (uint32_t i = 0; ok && i < order->count; i++) ok = sg_copy_node(&copier, order->items[i]);
    return sg_copier_finish(&copier, ok);
}

sg_graph *sg_graph_sorted(sg_graph *graph, uint32_t *places) {
    sg_dependencies dependencies;
    sg_walk walk = {0};
    sg_graph *sorted = NULL;
    if (sg_dependencies_init(&dependencies, graph) && walk_graph(&dependencies, &walk))
        sorted = kept_order(&walk) ? sg_graph_share(graph) : copy_in_order(graph, &walk.order);
    for (uint32_t i = 0; places && i < walk.order.count; i++) places[walk.order.items[i]] = i;
    sg_walk_release(&walk);
    sg_dependencies_release(&dependencies);
    return sorted;
}

static int compare_keys(const void *a, const void *b) {
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

static bool walk_in_file_order(sg_dependencies *dependencies, sg_walk *walk) {
    const sg_graph *graph = dependencies->graph;
    uint32_t count = graph->nodes.count;
    uint64_t *keys = SG_ALLOCATE(uint64_t, count);
    bool ok = keys && sg_walk_init(walk, count, step, dependencies);
    for (uint32_t node = 0; ok && node < count; node++) {
        uint64_t rank = sg_node_is_variable(graph, node) ? 0 : sg_graph_node(graph, node)->file_id;
        keys[node] = rank << 32 | node;
    }
    if (ok) qsort(keys, count, sizeof *keys, compare_keys);
    for (uint32_t i = 0; ok && i < count; i++) ok = sg_walk_from(walk, (uint32_t)keys[i]);
    free(keys);
    return ok;
}

sg_graph *sg_graph_in_file_order(const sg_graph *graph) {
    sg_dependencies dependencies;
    sg_walk walk = {0};
    bool ok =
        sg_dependencies_init(&dependencies, graph) && walk_in_file_order(&dependencies, &walk);
    sg_graph *ordered = ok ? copy_in_order(graph, &walk.order) : NULL;
    sg_walk_release(&walk);
    sg_dependencies_release(&dependencies);
    return ordered;
}

bool sg_graph_needs_state_order(const sg_graph *sorted, bool *needed) {
    *needed = false;
    if (!has_state(sorted)) return true;
    sg_dependencies without_states = {.graph = sorted};
    sg_walk walk;
    bool ok = walk_graph(&without_states, &walk);
    *needed = ok && !kept_order(&walk);
    sg_walk_release(&walk);
    return ok;
}

bool sg_dependencies_list(const sg_dependencies *dependencies, sg_lists *before, sg_lists *after) {
    const sg_graph *graph = dependencies->graph;
    if (!SG_RESERVE(before->ends, graph->nodes.count) ||
        !SG_RESERVE(before->ids, graph->edges.count))
        return false;
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        uint32_t other;
        for (uint32_t i = 0; (other = sg_dependency_at(dependencies, node, i)) != SG_NONE; i++)
            if (other != SG_WALK_SKIP && !sg_node_is_variable(graph, other) &&
                !sg_lists_add(before, other))
                return false;
        if (!sg_lists_close(before)) return false;
    }
    return sg_lists_invert(before, graph->nodes.count, after);
}
