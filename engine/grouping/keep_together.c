/* Merges the strategy's groups and kernels where they overlap, and makes an atom of each that can
 * be taken. */
#include "grouping/grouping.h"
#include "grouping/groups.h"

static void join_members(const sg_graph *graph, const sg_lists *groups, uint32_t *leaders) {
    for (uint32_t group = 0; group < groups->ends.count; group++) {
        uint32_t first = SG_NONE;
        for (uint32_t i = 0, node; (node = sg_lists_at(groups, group, i)) != SG_NONE; i++) {
            if (sg_node_is_variable(graph, node)) continue;
            if (first == SG_NONE) first = node;
            sg_groups_join(leaders, first, node);
        }
    }
}

static void merge_groups(const sg_grouping *g, uint32_t *leaders) {
    const sg_graph *graph = g->plan->graph;
    sg_groups_init(leaders, graph->nodes.count);
    join_members(graph, &g->strategy->groups, leaders);
    join_members(graph, &g->strategy->kernels, leaders);
    sg_groups_finish(leaders, graph->nodes.count);
}

/* Gives words on why the group cannot be taken, or else no text, and then its members' id. */
static sg_status find_obstacle(const sg_grouping *g, const uint32_t *members, uint32_t count,
                               sg_text *obstacle, sg_node_id *id) {
    const sg_graph *graph = g->plan->graph;
    sg_strings *words = &g->plan->common->words;
    for (uint32_t i = 0; i < count; i++) {
        sg_node_id own = g->ids ? g->ids[members[i]] : (sg_node_id){0};
        if (own.is_set && id->is_set && own.value != id->value)
            *obstacle = sg_text_of("its group has nodes of different ids");
        if (own.is_set) *id = own;
        if (g->plan->verdicts[members[i]].is_open) continue;
        sg_text op = sg_pool_op_name(graph->pool, sg_graph_node(graph, members[i])->op);
        *obstacle = sg_strings_get(words, sg_strings_join(words, sg_text_of("the "), op,
                                                          sg_text_of(" of its group is left out")));
        return obstacle->bytes ? SG_OK : SG_OUT_OF_MEMORY(g->err);
    }
    return SG_OK;
}

/* A group that is not taken stays apart: as one atom, it would block more than its members do. */
static sg_status settle(const sg_grouping *g, const uint32_t *members, uint32_t count,
                        uint32_t *leaders) {
    sg_text obstacle = {0};
    sg_node_id id = {0};
    SG_TRY(find_obstacle(g, members, count, &obstacle, &id));
    for (uint32_t i = 0; i < count; i++) {
        sg_verdict *verdict = &g->plan->verdicts[members[i]];
        if (g->ids) g->ids[members[i]] = id;
        if (!obstacle.bytes) continue;
        leaders[members[i]] = members[i];
        if (verdict->is_open)
            SG_TRY(sg_plan_refuse(g->plan, members[i], SG_REASON_KEPT_TOGETHER, obstacle, g->err));
        verdict->is_open = false;
    }
    return SG_OK;
}

sg_status sg_keep_together(sg_grouping *g) {
    if (!g->strategy->groups.ids.count && !g->strategy->kernels.ids.count)
        return sg_atoms_init(&g->atoms, g->plan, NULL, g->err);
    uint32_t count = g->plan->graph->nodes.count, *leaders = sg_ids_new(count);
    if (!leaders) return SG_OUT_OF_MEMORY(g->err);
    merge_groups(g, leaders);
    sg_lists groups = {0};
    sg_status status =
        sg_lists_gather(leaders, count, count, &groups) ? SG_OK : SG_OUT_OF_MEMORY(g->err);
    for (uint32_t leader = 0; status == SG_OK && leader < count; leader++) {
        sg_span span = sg_lists_span(&groups, leader);
        if (span.count > 1) status = settle(g, &groups.ids.items[span.first], span.count, leaders);
    }
    if (status == SG_OK) status = sg_atoms_init(&g->atoms, g->plan, leaders, g->err);
    sg_lists_release(&groups);
    free(leaders);
    return status;
}
