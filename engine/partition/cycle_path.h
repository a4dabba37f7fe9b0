/* Shows why a node was left out for a cycle. Paths are found only when they are asked for. */
#ifndef SG_CYCLE_PATH_H
#define SG_CYCLE_PATH_H

#include "partition/plan.h"

/* A zeroed finder is ready, and serves any number of plans. */
typedef struct {
    sg_ids path;         /* The last result. */
    bool is_abridged;    /* It has only the two ends. */
    uint64_t steps;      /* Of all searches so far. */
    sg_ids reached_from; /* For each node; SG_NONE between searches. */
    sg_ids queue;
} sg_path_finder;

/* Finds a short path, in the direction of the data, between `node` and the region that it could
 * not join, by way of something else. Each step is an edge, or stays within one other region,
 * since that runs as a whole. Gives false if memory runs out.
 *
 * Every node may have a path as long as the graph. So once a finder has done work out of all
 * proportion to the graph's size, it abridges the rest. */
bool sg_find_cycle_path(sg_path_finder *finder, const sg_plan *plan, uint32_t node);

void sg_path_finder_release(sg_path_finder *finder);

#endif
