/* The flat form of a result: no subgraph nodes, but metadata that says where each node belongs. */
#ifndef SG_LABELS_H
#define SG_LABELS_H

#include "graph/graph.h"

/* A new graph in which the subgraph nodes of that run are dissolved, in bodies too, and every node
 * is labelled. Its format must have node_metadata. NULL if memory runs out. */
sg_graph *sg_graph_labelled(const sg_graph *graph, uint32_t run);

/* The metadata that names a node's subgraph, for a format that has metadata. Gives false if memory
 * runs out. */
bool sg_subgraph_label(sg_pool *pool, sg_text name, sg_attr *label);

#endif
