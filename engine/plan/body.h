/* Makes a graph of its own out of a region. */
#ifndef SG_BODY_H
#define SG_BODY_H

#include "plan/plan.h"

/* The region's members, with a variable for each input; NULL if memory runs out. Nodes are copied
 * from `source`, which is the plan's graph or one that differs from it only in attributes. */
sg_graph *sg_plan_body(sg_plan *plan, const sg_graph *source, uint32_t region);

/* The same as a model of its own, which has the attributes of the plan's graph. Without them, a
 * file that it is saved to would be taken for one of the oldest version. */
sg_graph *sg_plan_lone_body(sg_plan *plan, uint32_t region);

/* The plan keeps a builder, so that a body costs time in proportion to its own size. */
void sg_body_builder_free(sg_body_builder *builder); /* Accepts NULL. */

#endif
