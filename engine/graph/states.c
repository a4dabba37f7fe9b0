/* The users of each state are joined in a ring, and the groups are what then lies on a cycle. */
#include "graph/states.h"

#include "graph/dependencies.h"

bool sg_graph_has_states(const sg_graph *graph) {
    for (uint32_t i = 0; i < graph->extras.count; i++)
        if (graph->extras.items[i].state) return true;
    return false;
}

typedef struct {
    const sg_lists *neighbours;
    const uint32_t *next_user; /* By node; SG_NONE for one without a state. */
} ring_walk;

static uint32_t step(void *user, uint32_t node, uint32_t position) {
    const ring_walk *walk = user;
    if (position) return sg_lists_at(walk->neighbours, node, position - 1);
    return walk->next_user[node] == SG_NONE ? SG_WALK_SKIP : walk->next_user[node];
}

static bool make_rings(const sg_graph *graph, uint32_t *next_user) {
    sg_ids first_user = {0};
    bool ok = true;
    for (uint32_t node = 0; ok && node < graph->nodes.count; node++) {
        uint32_t state = sg_node_extras(graph, node)->state;
        if (!sg_is_own_state(state) || !(ok = sg_ids_cover(&first_user, state))) continue;
        uint32_t *first = &first_user.items[state];
        if (*first == SG_NONE) *first = next_user[node] = node;
        next_user[node] = next_user[*first];
        next_user[*first] = node;
    }
    free(first_user.items);
    return ok;
}

bool sg_graph_state_groups(const sg_graph *graph, sg_lists *groups) {
    if (!sg_graph_has_states(graph)) return true;
    uint32_t count = graph->nodes.count, *next_user = sg_ids_new(count);
    sg_dependencies dependencies;
    sg_lists before = {0}, after = {0};
    ring_walk backward = {&before, next_user}, forward = {&after, next_user};
    bool ok = sg_dependencies_init(&dependencies, graph) && next_user &&
              make_rings(graph, next_user) &&
              sg_dependencies_list(&dependencies, &before, &after) &&
              sg_find_cycles(count, step, &backward, &forward, groups);
    sg_dependencies_release(&dependencies);
    sg_lists_release(&before);
    sg_lists_release(&after);
    free(next_user);
    return ok;
}
