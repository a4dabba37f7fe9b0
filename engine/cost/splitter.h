/* What the steps of sg_split_pipeline share. All give false if memory runs out. */
#ifndef SG_SPLITTER_H
#define SG_SPLITTER_H

#include "cost/pipeline.h"

/* A small generator, so that the same graph gets the same stages everywhere. */
static inline uint32_t sg_roll(uint64_t *state, uint32_t sides) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((*state >> 32) * sides >> 32);
}

/* A square three times over. The sum of these over the loads is least where they are even. */
static inline double sg_eighth_power(double number) {
    number *= number;
    number *= number;
    return number * number;
}

/* orders.c: fills the empty list with the staged nodes in a topological order. The first is the
 * graph's own, the next four are depth first, and any others are random. */
enum { SG_FIXED_ORDERS = 5 };
bool sg_pipeline_order(const sg_pipeline *pipeline, uint32_t which, sg_ids *order);

/* blocks.c: gives each node of the order a *block*, a stretch that stays in one stage. Small graphs
 * have a block for each node. */
bool sg_pipeline_blocks(const sg_pipeline *pipeline, const sg_ids *order, uint32_t *blocks,
                        uint32_t *block_count);

/* A row of blocks, to be cut into stretches. A node counts for a stretch that has both its first
 * block and its last. Only if those are the same is it a pin; SG_NONE leaves it out. */
typedef struct {
    const uint32_t *first_blocks, *last_blocks;
    uint32_t block_count;
} sg_row;

/* slicing.c: finds the least load of the slowest stretch. Where no cut fits the caps, that is more
 * than any true load. Unless NULL, `stages` gets the stage of each block, for the most even of the
 * best cuts. */
bool sg_slice(const sg_pipeline *pipeline, sg_row row, double *slowest, uint32_t *stages);

/* anneal.c: moves single nodes between stages, and leaves the best split that it has met. */
bool sg_anneal(const sg_pipeline *pipeline, const sg_ids *nodes, uint32_t *stages, uint64_t seed);

/* bound.c: a lower bound from the heaviest path. */
bool sg_path_bound(const sg_pipeline *pipeline, const sg_ids *order, double *bound);

/* pipeline.c */
bool sg_total_stages(const sg_pipeline *pipeline, const uint32_t *stages, sg_stage_total *totals);

/* Of two splits, that with less memory over the caps is better, and then the faster. */
typedef struct {
    double excess, slowest;
} sg_merit;

sg_merit sg_merit_of(const sg_pipeline *pipeline, const sg_stage_total *totals);

static inline bool sg_merit_is_better(sg_merit a, sg_merit b) {
    return a.excess < b.excess || (a.excess == b.excess && a.slowest < b.slowest * (1 - 1e-12));
}

/* Whether the value is a pin of something that no stage has. */
static inline bool sg_pipeline_leaves(const sg_pipeline *pipeline, uint32_t value) {
    SG_FOR_EACH(pin, &pipeline->flow->pins, value) {
        if (!pipeline->is_staged[pin]) return true;
    }
    return pipeline->flow->is_at_host[value];
}

#endif
