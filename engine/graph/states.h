/* Nodes that share a state which their edges do not show must stay in one piece, and so must all
 * that lies between them. See `state` in sg_extras. */
#ifndef SG_STATES_H
#define SG_STATES_H

#include "graph/graph.h"

static inline bool sg_is_own_state(uint32_t state) { return state && state < SG_SETS_UP_STATES; }

bool sg_graph_has_states(const sg_graph *graph);

/* Fills the zeroed *groups with a list of nodes for each such piece. Together they lie on no cycle.
 * It gives false if memory runs out. The caller releases *groups in any case. */
bool sg_graph_state_groups(const sg_graph *graph, sg_lists *groups);

#endif
