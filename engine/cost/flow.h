/* What placement and pipelines know of a graph: who must run before whom, and who touches each
 * value. A value's *pins* are the operator that makes it and those that read it. */
#ifndef SG_FLOW_H
#define SG_FLOW_H

#include "graph/dependencies.h"

typedef struct {
    const sg_graph *graph;
    uint32_t node_count, value_count;
    sg_lists before, after; /* For each node, the operators next to it. */
    sg_lists pins;          /* For each value, each once and in rising order. */
    sg_lists values;        /* For each node, those that it is a pin of. */
    bool *is_at_host;       /* For each value, whether it is an input or an output of the graph. */
} sg_flow;

/* Gives false if memory runs out. Release the zeroed *flow in any case. */
bool sg_flow_init(sg_flow *flow, const sg_graph *graph);
void sg_flow_release(sg_flow *flow);

#endif
