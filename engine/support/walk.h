/* A depth-first walk that lists each item after the items it depends on. Its stack is on the
 * heap, so a graph may be of any depth. */
#ifndef SG_WALK_H
#define SG_WALK_H

#include "support/lists.h"

#define SG_WALK_SKIP (SG_NONE - 1)

/* Gives the dependency of `item` at `position`, SG_WALK_SKIP to pass over that position, or
 * SG_NONE after the last. It is asked about each position once, in order. */
typedef uint32_t sg_walk_step(void *user, uint32_t item, uint32_t position);

typedef struct {
    uint32_t item, position;
} sg_walk_frame;

typedef struct {
    sg_ids order;   /* The items reached so far. */
    uint32_t cycle; /* An item that was found to depend on itself, or SG_NONE. */
    sg_walk_step *step;
    void *user;
    uint8_t *states;
    SG_ARRAY(sg_walk_frame) stack;
} sg_walk;

/* Prepares to walk items below `count`. Release the walk even if this fails. */
bool sg_walk_init(sg_walk *walk, uint32_t count, sg_walk_step *step, void *user);

/* Adds `root` and all that it depends on to the order, but for items that are there already.
 * Gives false if memory runs out. */
bool sg_walk_from(sg_walk *walk, uint32_t root);

void sg_walk_release(sg_walk *walk);

/* Fills the zeroed *out with a list for each set of two or more items that all reach each other.
 * `step` goes one way with `backward` as its user, and the other with `forward`. It gives false if
 * memory runs out. The caller releases *out in any case. */
bool sg_find_cycles(uint32_t count, sg_walk_step *step, void *backward, void *forward,
                    sg_lists *out);

#endif
