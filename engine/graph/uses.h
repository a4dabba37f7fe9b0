/* Who uses each value of a graph. Edges point only towards producers, so this is an index that is
 * built when it is needed. */
#ifndef SG_USES_H
#define SG_USES_H

#include "graph/graph.h"
#include "support/lists.h"

enum { SG_USE_OUTPUT = 1, SG_USE_WRITTEN = 2 };

typedef struct {
    sg_lists readers; /* For each value, the edges that read it, in node order. */
    uint32_t *owners; /* For each edge, its node. */
    uint8_t *flags;   /* For each value. */
} sg_uses;

/* Gives NULL if memory runs out. */
sg_uses *sg_uses_new(const sg_graph *graph);
void sg_uses_free(sg_uses *uses); /* Accepts NULL. */

#endif
