/* Finds the repeated blocks of a model, such as a transformer's layers, from its structure alone
 * and in linear time.
 *
 * It cuts a trunk into segments; see trunk.h. Those with a fork and a matrix product or a
 * convolution make a row, such as attention, MLP, attention, MLP. The least period at which their
 * operators come near to repeating best gives the blocks. Up to eight inputs and embeddings are
 * tried, and the trunk whose blocks have the most nodes wins. Any other node goes to the block that
 * it follows, or to the only one that reads it. */
#ifndef SG_BLOCKS_H
#define SG_BLOCKS_H

#include "graph/graph.h"

/* Each is as sg_node_is_among takes it, or no text if no operator is of that sort. */
typedef struct {
    sg_text heavy;      /* Such as matrix products and convolutions. */
    sg_text sizes_only; /* They ignore the elements of their input. */
    sg_text lookups;    /* Such as an embedding. */
} sg_block_ops;

/* `blocks` gets each node's block, or SG_NONE, and *count their number. Gives false if memory runs
 * out. */
bool sg_find_blocks(const sg_graph *graph, sg_block_ops ops, uint32_t *blocks, uint32_t *count);

#endif
