/* The steps that find a plan's regions. Until the last, a region goes by the id of one of its
 * atoms, which its members have in their verdicts. Start at sg_plan_group. */
#ifndef SG_GROUPING_H
#define SG_GROUPING_H

#include "grouping/totals.h"

typedef struct {
    sg_plan *plan;
    const sg_strategy *strategy;
    const sg_plan_context *context;
    sg_lists state_groups, units;
    sg_error *err;
    sg_node_id *ids; /* For each node; NULL if none has one. */
    sg_atoms atoms;
    sg_totals totals;
    sg_ids region_order; /* Regions that are to be numbered first. */
} sg_grouping;

/* Fills in the plan's verdicts, regions and members. */
sg_status sg_plan_group(sg_plan *plan, const sg_strategy *strategy, const sg_plan_context *context,
                        sg_error *err);

/* screen.c opens the nodes that may join a region. */
sg_status sg_screen(sg_grouping *g);

/* keep_together.c makes the atoms. */
sg_status sg_keep_together(sg_grouping *g);

/* assigned.c makes the atoms and the regions where the strategy has labels for those. */
sg_status sg_group_by_labels(sg_grouping *g);

/* grow.c finds connected regions. */
sg_status sg_grow(sg_grouping *g);

/* fewest.c puts the open atoms in few regions. With `apart`, no two that share an edge meet. */
sg_status sg_group_fewest(sg_grouping *g, bool apart);

/* trim.c takes the strategy's `trim` off the edges. With `connected`, what that severs is split. */
sg_status sg_trim(sg_grouping *g, bool connected);
bool sg_is_trimmed(const sg_grouping *g, uint32_t node);

static inline sg_node_id sg_atom_id(const sg_grouping *g, uint32_t atom) {
    return g->ids ? g->ids[sg_atom_node(&g->atoms, atom, 0)] : (sg_node_id){0};
}

/* If the strategy `keeps_host_whole`, gives each group of a state that is left out one leader. */
void sg_join_host_states(const sg_grouping *g, uint32_t *leaders);

#endif
