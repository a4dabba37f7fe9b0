/* Undoes partitioning. */
#ifndef SG_INLINE_H
#define SG_INLINE_H

#include "graph/graph.h"

/* A new graph in which every subgraph node, at any depth, is replaced by its body; NULL if memory
 * runs out. Other nodes with bodies, such as loops, stay, and their bodies are inlined. */
sg_graph *sg_graph_inline(const sg_graph *graph);

#endif
