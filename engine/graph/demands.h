/* What a file demands of every strategy, with two keys of its nodes' metadata. They count only if
 * its pool `has_demands`. */
#ifndef SG_DEMANDS_H
#define SG_DEMANDS_H

#include "graph/graph.h"

/* The nodes of a graph that have equal texts there are taken whole or not at all. */
#define SG_UNIT_KEY "sgengine.unit"
#define SG_REFUSED_KEY "sgengine.refused"

/* Why no strategy may take the node, or no text. */
sg_text sg_node_refusal(const sg_graph *graph, uint32_t node);

/* Fills the zeroed *units with the nodes of each. It gives false if memory runs out. The caller
 * releases *units in any case. */
bool sg_graph_units(const sg_graph *graph, sg_lists *units);

#endif
