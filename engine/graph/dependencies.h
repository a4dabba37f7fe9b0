/* What must run before what. A node depends on the producers of its inputs, on its control
 * dependencies, and on earlier nodes that touch the same state, unless both only read it.
 * The functions give false or NULL if memory runs out. */
#ifndef SG_DEPENDENCIES_H
#define SG_DEPENDENCIES_H

#include "graph/graph.h"
#include "support/lists.h"
#include "support/walk.h"

typedef struct {
    const sg_graph *graph;
    sg_lists by_state; /* For each node, those that a state puts just before it. */
} sg_dependencies;

/* Release *dependencies even if this fails. */
bool sg_dependencies_init(sg_dependencies *dependencies, const sg_graph *graph);
void sg_dependencies_release(sg_dependencies *dependencies);

/* Lists a node's dependencies in the order given above, in the manner of an sg_walk_step. */
static inline uint32_t sg_dependency_at(const sg_dependencies *dependencies, uint32_t node,
                                        uint32_t position) {
    const sg_graph *graph = dependencies->graph;
    const sg_node *record = sg_graph_node(graph, node);
    if (position < record->inputs.count) {
        uint32_t value = sg_node_input(graph, node, position).value;
        return value == SG_NONE ? SG_WALK_SKIP : sg_value_node(graph, value);
    }
    position -= record->inputs.count;
    uint32_t control_deps = sg_node_extras(graph, node)->control_deps.count;
    if (position < control_deps) return sg_node_control_dep(graph, node, position);
    const sg_lists *by_state = &dependencies->by_state;
    return by_state->ids.items ? sg_lists_at(by_state, node, position - control_deps) : SG_NONE;
}

/* Fills the zeroed lists with the operators that each node depends on, and that depend on it. */
bool sg_dependencies_list(const sg_dependencies *dependencies, sg_lists *before, sg_lists *after);

/* An sg_walk_step over the graph in `user` that ignores states. */
static inline uint32_t sg_producer_at(void *user, uint32_t node, uint32_t position) {
    const sg_dependencies without_states = {.graph = user};
    return sg_dependency_at(&without_states, node, position);
}

/* A new reference to a graph with the same nodes, in the order of a depth-first walk from the
 * outputs, and then from the nodes that they do not need. `places`, unless NULL, gets their ids. */
sg_graph *sg_graph_sorted(sg_graph *graph, uint32_t *places);

/* A copy in the order of the file, on which a runtime's fusions and its plan of memory depend. A
 * node that was not in the file comes just before its first reader. */
sg_graph *sg_graph_in_file_order(const sg_graph *graph);

/* Sets *needed to whether a sorted graph owes its order to a state, so that a walk along its edges
 * and control dependencies alone would change it. */
bool sg_graph_needs_state_order(const sg_graph *sorted, bool *needed);

#endif
