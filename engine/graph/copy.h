/* Builds one graph out of the nodes of another. Every transformation of a graph is written on
 * this: it copies the nodes that it leaves alone, and tells the copier what became of the rest.
 * The functions give false or NULL if memory runs out. */
#ifndef SG_COPY_H
#define SG_COPY_H

#include "graph/graph.h"

typedef struct {
    const sg_graph *from;
    sg_graph *to;
    uint32_t *nodes;  /* For each node of `from`, its place in `to`, or SG_NONE. */
    uint32_t *values; /* Likewise for each value. */
} sg_copier;

/* Starts an empty graph. Whatever it gives, end with sg_copier_finish. */
bool sg_copier_init(sg_copier *copier, const sg_graph *from);

/* Appends a node. Its inputs must have their places already. A control dependency without a place
 * is left out, and so, at the end, is an input of the graph. */
bool sg_copy_node(sg_copier *copier, uint32_t node);
bool sg_copy_all_but_bodies(sg_copier *copier, uint32_t node);

/* The same in parts, for callers that change one. The first appends the node with its outputs
 * alone, and the others add to the newest node. */
bool sg_copy_bare_node(sg_copier *copier, uint32_t node);
bool sg_copy_inputs(sg_copier *copier, uint32_t node);
bool sg_copy_attrs(sg_copier *copier, uint32_t node);
bool sg_copy_control_deps(sg_copier *copier, uint32_t node);
bool sg_copy_bodies(sg_copier *copier, uint32_t node);

/* Makes the value `to` of the new graph stand for `from`, with its name and what is stated of it.
 */
bool sg_copy_value(sg_copier *copier, uint32_t from, uint32_t to);

/* Releases the copier. If `succeeded`, it gives the new graph, with the inputs, outputs and own
 * attributes of the old. Otherwise it discards the graph. */
sg_graph *sg_copier_finish(sg_copier *copier, bool succeeded);

#endif
