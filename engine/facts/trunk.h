/* A *trunk* has the nodes through whose data one source reaches the output that is furthest from
 * it. A *segment* is a stretch of the trunk up to the next node that every such path goes through.
 * The functions give false if memory runs out. */
#ifndef SG_TRUNK_H
#define SG_TRUNK_H

#include "facts/blocks.h"

typedef struct {
    uint32_t last, node_count, heavy_count;
    uint64_t all_ops, heavy_ops; /* Digests that ignore the order; 0 if there are no such nodes. */
    bool gives_two;              /* The trunk reads a further output of the last node. */
} sg_segment;

typedef struct {
    uint32_t *segment_of; /* The caller's, for each node; SG_NONE off the trunk. */
    SG_ARRAY(sg_segment) segments;
} sg_trunk;

enum { SG_MOST_SOURCES = 8 };

/* Fills the empty list with the inputs and lookups that are furthest from the outputs. */
bool sg_trunk_sources(const sg_graph *graph, sg_block_ops ops, sg_ids *sources);

bool sg_trunk_find(const sg_graph *graph, sg_block_ops ops, uint32_t source, sg_trunk *trunk);

/* period.c: `starts` gets the first segment of each block, and then the one after the last block.
 * It stays empty if nothing repeats. */
bool sg_trunk_blocks(const sg_trunk *trunk, sg_ids *starts);

#endif
