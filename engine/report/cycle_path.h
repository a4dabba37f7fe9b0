/* Shows why two units cannot be one. Paths are found only when they are asked for. */
#ifndef SG_CYCLE_PATH_H
#define SG_CYCLE_PATH_H

#include "plan/plan.h"

/* A graph whose nodes are gathered into units, such as regions, that each run as a whole. */
typedef struct {
    const sg_lists *neighbours; /* By direction. */
    const uint32_t *ranks; /* For each node, its unit's place in a topological order of those. */
    uint32_t count;        /* Of nodes; no rank is as high. */
} sg_contraction;

/* A zeroed finder is ready, and serves one contraction after another. */
typedef struct {
    sg_ids path;         /* The last result. */
    bool is_abridged;    /* It has only the two ends. */
    uint64_t steps;      /* Of all searches so far. */
    sg_ids reached_from; /* For each node; SG_NONE between searches. */
    sg_ids queue;
    const uint32_t *ranks; /* The last that it was given... */
    sg_lists members;      /* ...and the nodes of each. */
} sg_path_finder;

/* Finds a short path, in the direction of the data, between `node` and the unit of `other`, by way
 * of a third unit. Each step is an edge, or stays within one unit. The path is empty if there is
 * none. Gives false if memory runs out.
 *
 * Every node may have a path as long as the graph. So once a finder has done work out of all
 * proportion to the graph's size, it abridges the rest without looking. */
bool sg_find_cycle_path(sg_path_finder *finder, sg_contraction units, uint32_t node,
                        uint32_t other);

void sg_path_finder_release(sg_path_finder *finder);

#endif
