/* Makes a region of the nodes of each label. As atoms, they are checked for cycles like any groups.
 */
#include "grouping/grouping.h"

sg_status sg_group_by_labels(sg_grouping *g) {
    const uint32_t *labels = g->strategy->assignment.labels;
    uint32_t count = g->plan->graph->nodes.count, *leaders = sg_ids_new(count);
    sg_ids leader_of = {0};
    bool ok = leaders != NULL;
    for (uint32_t node = 0; ok && node < count; node++) {
        leaders[node] = node;
        if (!g->plan->verdicts[node].is_open) continue;
        ok = sg_ids_cover(&leader_of, labels[node]);
        if (ok && leader_of.items[labels[node]] == SG_NONE) leader_of.items[labels[node]] = node;
        if (ok) leaders[node] = leader_of.items[labels[node]];
    }
    sg_status status =
        ok ? sg_atoms_init(&g->atoms, g->plan, leaders, g->err) : SG_OUT_OF_MEMORY(g->err);
    for (uint32_t label = 0; status == SG_OK && label < leader_of.count; label++) {
        if (leader_of.items[label] == SG_NONE) continue;
        uint32_t atom = sg_atom_of(&g->atoms, leader_of.items[label]);
        sg_atom_set_region(&g->atoms, atom, atom);
        if (!SG_PUSH(g->region_order, atom)) status = SG_OUT_OF_MEMORY(g->err);
    }
    free(leaders);
    free(leader_of.items);
    return status;
}
