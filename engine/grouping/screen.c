/* Decides which nodes may join a region at all. Rules are matched once for each operator, and not
 * for each node, so a plain list costs no callbacks. */
#include "graph/demands.h"
#include "grouping/grouping.h"

typedef struct {
    uint32_t rule; /* The first that matches, or SG_NONE. */
    const sg_exclusion *exclusion;
    const sg_op *op;
} op_match;

static op_match match_op(const sg_grouping *g, uint32_t id) {
    sg_pool *pool = g->plan->graph->pool;
    const sg_op *op = sg_registry_find_id(g->context->registry, pool, id);
    op_match match = {.rule = SG_NONE, .op = op};
    const sg_op *holder = g->plan->common->holder;
    for (const sg_exclusion *rule = holder ? holder->cannot_hold : NULL;
         rule && rule->spelling && !match.exclusion; rule++)
        if ((!rule->last_opset || pool->opset <= rule->last_opset) &&
            sg_op_answers_to(pool, id, op, sg_text_of(rule->spelling)))
            match.exclusion = rule;
    for (uint32_t i = 0; match.rule == SG_NONE && i < g->strategy->rule_count; i++) {
        sg_text spelling = g->strategy->rules[i].spelling;
        if (!spelling.bytes || sg_op_answers_to(pool, id, op, spelling)) match.rule = i;
    }
    return match;
}

/* The attributes of a node may keep it out of the group that its operator's first rule names. */
static uint32_t rule_for(const sg_grouping *g, uint32_t node, op_match match) {
    if (!match.op || !match.op->conditions) return match.rule;
    for (uint32_t i = match.rule; i < g->strategy->rule_count; i++) {
        sg_text spelling = g->strategy->rules[i].spelling;
        if (!spelling.bytes || sg_node_answers_to(g->plan->graph, node, match.op, spelling))
            return i;
    }
    return SG_NONE;
}

static sg_status ask(const sg_grouping *g, uint32_t node, uint32_t rule, sg_answer *answer) {
    const sg_strategy *strategy = g->strategy;
    sg_rule_action action = rule == SG_NONE ? SG_RULE_LEAVE : strategy->rules[rule].action;
    if (action == SG_RULE_ASK)
        return strategy->supports(strategy->user, rule, node, answer, g->err);
    answer->yes = action == SG_RULE_TAKE;
    answer->reason = sg_text_of("not in supported_ops");
    return SG_OK;
}

static const sg_exclusion *find_exclusion(const sg_op *holder, const sg_graph *graph, uint32_t node,
                                          const op_match *matches) {
    const sg_node *record = sg_graph_node(graph, node);
    bool is_flat = sg_node_is_flat(graph, node); /* Then only its members are in a file. */
    const sg_exclusion *found =
        record->op == SG_NONE || is_flat ? NULL : matches[record->op].exclusion;
    if (found && found->unless_attr &&
        sg_attrs_get(sg_node_attrs(graph, node), found->unless_attr).bytes)
        found = NULL;
    if (!is_flat && (!holder->excludes_in_bodies || record->is_subgraph)) return found;
    for (uint32_t index = 0; index < sg_node_extras(graph, node)->bodies.count; index++) {
        const sg_graph *body = sg_node_body(graph, node, index);
        for (uint32_t inner = 0; !found && inner < body->nodes.count; inner++)
            found = find_exclusion(holder, body, inner, matches);
    }
    return found;
}

static sg_text reason_among(const sg_obstacles *obstacles, uint32_t node) {
    uint32_t place = sg_ids_search(obstacles->nodes, obstacles->count, node);
    return place == SG_NONE ? (sg_text){0} : obstacles->reasons[place];
}

/* No text if the subgraph operator can hold the node. */
static sg_text why_not_runnable(const sg_grouping *g, uint32_t node, const op_match *matches) {
    const sg_op *holder = g->plan->common->holder;
    if (g->plan->common->is_flat || !holder || !holder->cannot_hold) return (sg_text){0};
    const sg_exclusion *exclusion = find_exclusion(holder, g->plan->graph, node, matches);
    return exclusion ? sg_text_of(exclusion->reason) : reason_among(&g->strategy->obstacles, node);
}

/* A graph without outputs is there to give states their first values. */
static bool only_sets_states(const sg_graph *graph) { return !graph->outputs.count; }

static sg_text why_state_stays(const sg_grouping *g, uint32_t node) {
    const sg_plan *plan = g->plan;
    uint32_t state = sg_node_extras(plan->graph, node)->state;
    if (state == SG_SETS_UP_STATES) return sg_text_of("it sets up the model's states");
    /* A label takes nothing from the users in the graph around it, but a compiled node would. */
    bool is_needed_outside = state && only_sets_states(plan->graph) && g->strategy->is_compiled;
    if (state != SG_SHARED_STATE && !is_needed_outside) return (sg_text){0};
    return sg_text_of("its state is also used outside its graph");
}

static sg_status screen_node(sg_grouping *g, uint32_t node, bool is_needed,
                             const op_match *matches) {
    sg_plan *plan = g->plan;
    sg_answer answer = {0};
    bool is_in_kernel = plan->kernel_of && plan->kernel_of[node] != SG_NONE;
    if (!g->strategy->selector) { /* A node of a kernel is asked only for its id. */
        uint32_t rule = rule_for(g, node, matches[sg_graph_node(plan->graph, node)->op]);
        SG_TRY(ask(g, node, rule, &answer));
        if (!answer.yes && !is_in_kernel)
            return sg_plan_refuse(plan, node, SG_REASON_UNSUPPORTED, answer.reason, g->err);
    }
    sg_text cause = why_state_stays(g, node);
    if (cause.bytes) return sg_plan_refuse(plan, node, SG_REASON_NOT_RUNNABLE, cause, g->err);
    if (!is_needed) /* Its subgraph might have no output. */
        return sg_plan_refuse(plan, node, SG_REASON_NOT_RUNNABLE, sg_text_of("no output needs it"),
                              g->err);
    cause = why_not_runnable(g, node, matches);
    if (cause.bytes) return sg_plan_refuse(plan, node, SG_REASON_NOT_RUNNABLE, cause, g->err);
    cause = reason_among(&g->strategy->refused, node);
    if (!cause.bytes && plan->graph->pool->has_demands) cause = sg_node_refusal(plan->graph, node);
    if (cause.bytes) return sg_plan_refuse(plan, node, SG_REASON_DEVICE_REFUSED, cause, g->err);
    const sg_assignment *assignment = &g->strategy->assignment;
    if (assignment->labels && assignment->labels[node] == SG_NONE)
        return sg_plan_refuse(plan, node,
                              assignment->labels_are_regions ? SG_REASON_UNSUPPORTED
                                                             : SG_REASON_NOT_WORTH_IT,
                              assignment->why_not(assignment->user, node), g->err);
    plan->verdicts[node].reason = SG_REASON_NOT_SELECTED;
    plan->verdicts[node].is_open = true;
    if (!answer.has_id) return SG_OK;
    if (!g->ids) g->ids = SG_ALLOCATE(sg_node_id, plan->graph->nodes.count);
    if (!g->ids) return SG_OUT_OF_MEMORY(g->err);
    g->ids[node] = (sg_node_id){true, answer.id};
    return SG_OK;
}

static void spread_need(const sg_graph *graph, bool *is_needed) {
    const sg_dependencies without_states = {.graph = graph};
    for (uint32_t node = graph->nodes.count; node-- > 0;) {
        uint32_t other;
        for (uint32_t i = 0; (other = sg_dependency_at(&without_states, node, i)) != SG_NONE; i++)
            if (other != SG_WALK_SKIP) is_needed[other] |= is_needed[node];
    }
}

/* The next run reads what this one writes to a state. Gives whether a further node is needed. */
static bool need_whole_groups(const sg_lists *groups, bool *is_needed) {
    bool has_grown = false;
    for (uint32_t group = 0; group < groups->ends.count; group++) {
        bool any = false;
        SG_FOR_EACH(node, groups, group) any |= is_needed[node];
        if (!any) continue;
        SG_FOR_EACH(node, groups, group) {
            has_grown |= !is_needed[node];
            is_needed[node] = true;
        }
    }
    return has_grown;
}

/* For each node, whether an output of the graph depends on it; NULL if memory runs out. */
static bool *find_needed(const sg_graph *graph, const sg_lists *state_groups) {
    bool *is_needed = SG_ALLOCATE(bool, graph->nodes.count);
    if (!is_needed) return NULL;
    for (uint32_t i = 0; i < graph->outputs.count; i++)
        is_needed[sg_value_node(graph, graph->outputs.items[i])] = true;
    for (uint32_t node = 0; only_sets_states(graph) && node < graph->nodes.count; node++)
        is_needed[node] = sg_node_extras(graph, node)->state != 0;
    for (uint32_t value = 0; graph->pool->has_effects && value < graph->values.count; value++)
        is_needed[sg_value_node(graph, value)] |= sg_value_has_effect(graph, value);
    do spread_need(graph, is_needed);
    while (need_whole_groups(state_groups, is_needed));
    return is_needed;
}

sg_status sg_screen(sg_grouping *g) {
    const sg_graph *graph = g->plan->graph;
    uint32_t op_count = graph->pool->ops.texts.count;
    op_match *matches = SG_ALLOCATE(op_match, op_count);
    bool *is_needed = find_needed(graph, &g->state_groups);
    sg_status status = matches && is_needed ? SG_OK : SG_OUT_OF_MEMORY(g->err);
    for (uint32_t op = 0; status == SG_OK && op < op_count; op++) matches[op] = match_op(g, op);

    for (uint32_t node = 0; status == SG_OK && node < graph->nodes.count; node++) {
        const sg_node *record = sg_graph_node(graph, node);
        g->plan->verdicts[node] =
            (sg_verdict){SG_NONE, SG_NONE, SG_NONE, .reason = SG_REASON_NOT_OFFERED};
        if (record->op != SG_NONE && sg_node_extras(graph, node)->made_by != g->plan->common->run)
            status = screen_node(g, node, is_needed[node], matches);
    }
    free(matches);
    free(is_needed);
    return status;
}
