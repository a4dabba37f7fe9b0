/* The graph with its regions contracted. A *unit* is a region, or a node that is in none, and goes
 * by the id of one of its nodes. `order` is always a topological order of the units, which is the
 * proof that they form no cycle. Here and in search.h, a node may be an atom of several. */
#ifndef SG_UNITS_H
#define SG_UNITS_H

#include "grouping/order.h"
#include "plan/plan.h"

typedef struct {
    uint32_t unit;
    uint32_t older;  /* The member that joined the unit before this one, or SG_NONE. */
    uint32_t newest; /* For the node that a unit goes by: its newest member. */
} sg_membership;

typedef struct {
    const sg_lists *neighbours; /* By direction. */
    sg_membership *nodes;
    sg_order order;
} sg_units;

/* Makes every node a unit. Gives false if memory runs out; release *units in any case. */
bool sg_units_init(sg_units *units, const sg_lists neighbours[2], uint32_t count);
void sg_units_release(sg_units *units);

static inline uint32_t sg_unit_of(const sg_units *units, uint32_t node) {
    return units->nodes[node].unit;
}

/* Adds a free node to a unit, which must be next to it in the order. */
void sg_units_join(sg_units *units, uint32_t unit, uint32_t node);

/* Frees the members of a unit that are not kept. The rest may become several units, because a
 * path must not leave one through a freed node and come back. `members` are in rising order.
 * Gives false if memory runs out. */
bool sg_units_split(sg_units *units, const uint32_t *members, const bool *kept, uint32_t count);

#endif
