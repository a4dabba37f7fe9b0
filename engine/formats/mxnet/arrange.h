/* A symbol file has no list of a body's inputs and no order of execution: MXNet derives both from
 * a depth-first walk. This makes that walk agree with what the graph says. */
#ifndef SG_MXNET_ARRANGE_H
#define SG_MXNET_ARRANGE_H

#include "graph/graph.h"

/* A new reference to an equivalent graph, fit only to be written, or NULL if memory runs out.
 * At every depth, its nodes are in the order of the walk, and a node binds its inputs to the
 * variables of its bodies in that order. */
sg_graph *sg_mxnet_arrange(sg_graph *graph);

#endif
