/* Where the inputs of a node's bodies get their values. */
#ifndef SG_SOURCES_H
#define SG_SOURCES_H

#include "graph/graph.h"

typedef enum {
    SG_SEEN_WHOLE,
    SG_SEEN_SLICED,  /* One slice in each round of a loop. */
    SG_SEEN_AT_START /* It is only the starting value of what a loop carries. */
} sg_source_role;

struct sg_source {
    uint32_t position; /* Among the node's inputs; SG_NONE if it is none of them, or not known. */
    sg_source_role role;
};

/* Whether the node computes what its one body does. It may have further inputs at the end, which
 * its body does not see. */
bool sg_node_stands_for_body(const sg_graph *graph, uint32_t node);

/* Fills in a source for each input of the node's body. Gives false if memory runs out. */
bool sg_body_sources(const sg_graph *graph, uint32_t node, uint32_t index, sg_source *sources);

/* The sources of a body that sees the node's first inputs, in their order. */
void sg_sources_in_order(const sg_graph *graph, uint32_t node, uint32_t index, sg_source *sources);

#endif
