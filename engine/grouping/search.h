/* Tells whether a region can take a neighbour without making a cycle. The neighbour is *blocked* if
 * a path between the two passes through a third unit, and otherwise *clear*. */
#ifndef SG_SEARCH_H
#define SG_SEARCH_H

#include "grouping/units.h"

/* What earlier searches have learnt of one neighbour of the region that is growing. It only saves
 * time. Start it at SG_NO_HINTS for each region. */
typedef struct {
    uint32_t blocker; /* The unit that blocked it, and will until that unit joins the region. */
    uint32_t cleared; /* The region's newest member when the neighbour was last found clear. */
    uint32_t cursor;  /* The edge of the neighbour at which the last search stopped. */
} sg_hints;

#define SG_NO_HINTS ((sg_hints){SG_NONE, SG_NONE, 0})

typedef struct sg_search sg_search;

sg_search *sg_search_new(sg_units *units, uint32_t node_count); /* NULL if memory runs out. */
void sg_search_free(sg_search *search);                         /* Accepts NULL. */

/* Whether the free node `neighbour` is clear. It may rearrange the order of the units. */
bool sg_search_is_clear(sg_search *search, uint32_t region, uint32_t neighbour, sg_hints *hints);

/* Puts a neighbour that was just found clear next to the region in the order. */
void sg_search_bring_together(sg_search *search, uint32_t region, uint32_t neighbour);

/* The work done so far, by which tests notice a slower search without a clock. A step is a question
 * asked, an edge followed, a jump left, a queued unit looked at, or a label given. The other loops
 * go over the units that a search has seen, and seeing a unit takes a step. */
uint64_t sg_search_steps(const sg_search *search);

#endif
