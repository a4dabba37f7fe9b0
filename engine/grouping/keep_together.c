/* Merges the strategy's groups and kernels, and those of states, where they overlap, and makes an
 * atom of each that can be taken. */
#include "grouping/grouping.h"
#include "support/groups.h"

static void join_members(const sg_graph *graph, const sg_lists *groups, uint32_t *leaders) {
    for (uint32_t group = 0; group < groups->ends.count; group++) {
        uint32_t first = SG_NONE;
        SG_FOR_EACH(node, groups, group) {
            if (sg_node_is_variable(graph, node)) continue;
            if (first == SG_NONE) first = node;
            sg_groups_join(leaders, first, node);
        }
    }
}

static bool is_passed_over(sg_verdict verdict) {
    return !verdict.is_open && verdict.reason == SG_REASON_NOT_WORTH_IT;
}

/* A member that keeps its group out, or SG_NONE. A placement passes over all the members of a
 * group that it cannot take, so any other reason comes first. */
static uint32_t find_left_out(const sg_plan *plan, const uint32_t *members, uint32_t count) {
    uint32_t found = SG_NONE;
    for (uint32_t i = 0; i < count; i++) {
        sg_verdict verdict = plan->verdicts[members[i]];
        if (!verdict.is_open && !is_passed_over(verdict)) return members[i];
        if (!verdict.is_open && found == SG_NONE) found = members[i];
    }
    return found;
}

/* Gives false if two members have different ids. */
static bool find_id(const sg_grouping *g, const uint32_t *members, uint32_t count, sg_node_id *id) {
    for (uint32_t i = 0; g->ids && i < count; i++) {
        sg_node_id own = g->ids[members[i]];
        if (own.is_set && id->is_set && own.value != id->value) return false;
        if (own.is_set) *id = own;
    }
    return true;
}

/* No text if memory runs out. */
static sg_text words_on(const sg_plan *plan, uint32_t left_out) {
    if (left_out == SG_NONE) return sg_text_of("its group has nodes of different ids");
    sg_strings *words = &plan->common->words;
    sg_text op = sg_pool_op_name(plan->graph->pool, sg_graph_node(plan->graph, left_out)->op);
    return sg_strings_get(words, sg_strings_join(words, sg_text_of("the "), op,
                                                 sg_text_of(" of its group is left out")));
}

/* A group that is not taken stays apart: as one atom, it would block more than its members do. */
static sg_status leave_out(const sg_grouping *g, const uint32_t *members, uint32_t count,
                           uint32_t left_out, uint32_t *leaders) {
    sg_text words = words_on(g->plan, left_out);
    if (!words.bytes) return SG_OUT_OF_MEMORY(g->err);
    bool had_choice = left_out != SG_NONE && is_passed_over(g->plan->verdicts[left_out]);
    for (uint32_t i = 0; i < count; i++) {
        sg_verdict *verdict = &g->plan->verdicts[members[i]];
        leaders[members[i]] = members[i];
        if (verdict->is_open || (is_passed_over(*verdict) && !had_choice))
            SG_TRY(sg_plan_refuse(g->plan, members[i], SG_REASON_KEPT_TOGETHER, words, g->err));
        verdict->is_open = false;
    }
    return SG_OK;
}

static sg_status settle(const sg_grouping *g, const uint32_t *members, uint32_t count,
                        uint32_t *leaders) {
    sg_node_id id = {0};
    uint32_t left_out = find_left_out(g->plan, members, count);
    if (left_out != SG_NONE || !find_id(g, members, count, &id))
        return leave_out(g, members, count, left_out, leaders);
    for (uint32_t i = 0; g->ids && i < count; i++) g->ids[members[i]] = id;
    return SG_OK;
}

/* If a state stays on the host, the nodes between its users are free, unless that is to be one
 * piece. */
static sg_status settle_state(const sg_grouping *g, const uint32_t *members, uint32_t count,
                              uint32_t *leaders) {
    uint32_t left_out = find_left_out(g->plan, members, count);
    for (uint32_t i = 0; i < count; i++) {
        if (left_out == SG_NONE)
            sg_groups_join(leaders, members[0], members[i]);
        else if (g->strategy->keeps_host_whole || sg_node_extras(g->plan->graph, members[i])->state)
            SG_TRY(leave_out(g, &members[i], 1, left_out, leaders));
    }
    return SG_OK;
}

void sg_join_host_states(const sg_grouping *g, uint32_t *leaders) {
    for (uint32_t group = 0; g->strategy->keeps_host_whole && group < g->state_groups.ends.count;
         group++) {
        uint32_t first = sg_lists_at(&g->state_groups, group, 0);
        SG_FOR_EACH(node, &g->state_groups, group)
            if (!g->plan->verdicts[node].is_open) leaders[node] = first;
    }
}

static sg_status merge_groups(const sg_grouping *g, uint32_t *leaders) {
    const sg_graph *graph = g->plan->graph;
    sg_groups_init(leaders, graph->nodes.count);
    for (uint32_t group = 0; group < g->state_groups.ends.count; group++) {
        sg_span span = sg_lists_span(&g->state_groups, group);
        SG_TRY(settle_state(g, &g->state_groups.ids.items[span.first], span.count, leaders));
    }
    join_members(graph, &g->units, leaders);
    join_members(graph, &g->strategy->groups, leaders);
    join_members(graph, &g->strategy->kernels, leaders);
    sg_groups_finish(leaders, graph->nodes.count);
    return SG_OK;
}

sg_status sg_keep_together(sg_grouping *g) {
    if (!g->strategy->groups.ids.count && !g->strategy->kernels.ids.count &&
        !g->state_groups.ids.count && !g->units.ids.count)
        return sg_atoms_init(&g->atoms, g->plan, NULL, g->err);
    uint32_t count = g->plan->graph->nodes.count, *leaders = sg_ids_new(count);
    if (!leaders) return SG_OUT_OF_MEMORY(g->err);
    sg_lists groups = {0};
    sg_status status = merge_groups(g, leaders);
    if (status == SG_OK && !sg_lists_gather(leaders, count, count, &groups))
        status = SG_OUT_OF_MEMORY(g->err);
    for (uint32_t leader = 0; status == SG_OK && leader < count; leader++) {
        sg_span span = sg_lists_span(&groups, leader);
        if (span.count > 1) status = settle(g, &groups.ids.items[span.first], span.count, leaders);
    }
    sg_join_host_states(g, leaders);
    if (status == SG_OK) status = sg_atoms_init(&g->atoms, g->plan, leaders, g->err);
    sg_lists_release(&groups);
    free(leaders);
    return status;
}
