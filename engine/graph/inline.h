/* Undoes partitioning. */
#ifndef SG_INLINE_H
#define SG_INLINE_H

#include "graph/graph.h"

/* On a node in a body: the position of the input that has changed places with its first. Inlining
 * changes them back. */
#define SG_SWAPPED_INPUT "__swapped_input__"

/* A new graph in which every subgraph node, at any depth, is replaced by its body; NULL if memory
 * runs out. Other nodes with bodies, such as loops, stay, and their bodies are inlined. */
sg_graph *sg_graph_inline(const sg_graph *graph);

/* The same for only the subgraph nodes that one run has made, and not for those in bodies. `nodes`
 * gets what each node has become. */
sg_graph *sg_graph_dissolve(const sg_graph *graph, uint32_t run, sg_span *nodes);

/* Like that, but inputs keep the order that a pattern chose, and `values` gets what each value has
 * become. */
sg_graph *sg_graph_expand(const sg_graph *graph, uint32_t run, sg_span *nodes, uint32_t *values);

#endif
