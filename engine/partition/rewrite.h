/* Builds the graph that follows from a plan. */
#ifndef SG_REWRITE_H
#define SG_REWRITE_H

#include "plan/plan.h"

/* A new graph, in depth-first order, with one subgraph node for each accepted region; NULL if
 * memory runs out. `places` gets, for each old node, its new id or that of its subgraph node. */
sg_graph *sg_plan_rewrite(sg_plan *plan, uint32_t *places);

#endif
