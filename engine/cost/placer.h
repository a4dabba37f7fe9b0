/* What the steps of sg_place share. */
#ifndef SG_PLACER_H
#define SG_PLACER_H

#include "cost/min_cut.h"
#include "cost/placement.h"

typedef struct {
    const sg_board *board;
    const sg_flow *flow;
    sg_lists units;       /* By leader. */
    uint32_t *able;       /* For each node, a bit for each device that can run its unit. */
    uint32_t *devices;    /* The placement in hand... */
    uint32_t *pin_counts; /* ...and for each value and device, how many of its pins that has. */
    sg_network network;
    sg_ids vertices; /* Scratch, as are the rest. */
    uint32_t *levels, *keys;
    uint32_t *undo;
    uint64_t recounts_left; /* See moves.c. */
} sg_placer;

/* expand.c: moves to each device in turn the best set of nodes, as if each transfer cost `toll`
 * launches more and launches nothing. This and the next give false if memory runs out. */
bool sg_expand(sg_placer *placer, double toll, uint32_t most_rounds);

/* moves.c: moves whole subgraphs while the time falls, launches included. With `thorough`, it
 * counts the launches after each move, and tries smaller parts too. */
bool sg_move_subgraphs(sg_placer *placer, bool thorough);

/* placement.c: the time of the launches of the placement in hand. */
double sg_placer_launch_time(const sg_placer *placer);

#endif
