/* Decides which nodes may join a region at all. Rules are matched once for each operator, and not
 * for each node, so a plain list costs no callbacks. */
#include "partition/plan.h"

typedef struct {
    uint32_t rule; /* The first that matches, or SG_NONE. */
    const sg_exclusion *exclusion;
} op_match;

typedef struct {
    sg_plan *plan;
    const sg_strategy *strategy;
    const bool *is_needed;
    sg_node_id **ids;
    sg_error *err;
} screening;

static op_match match_op(const screening *s, const sg_registry *registry, uint32_t id) {
    const sg_pool *pool = s->plan->graph->pool;
    const sg_op *op = sg_registry_find_id(registry, pool, id);
    op_match match = {.rule = SG_NONE};
    if (op && s->plan->holder) match.exclusion = sg_op_exclusion(s->plan->holder, op);
    for (uint32_t i = 0; match.rule == SG_NONE && i < s->strategy->rule_count; i++) {
        sg_text spelling = s->strategy->rules[i].spelling;
        if (!spelling.bytes || sg_op_answers_to(pool, id, op, spelling)) match.rule = i;
    }
    return match;
}

static sg_status ask(const screening *s, uint32_t node, uint32_t rule, sg_answer *answer) {
    const sg_strategy *strategy = s->strategy;
    sg_rule_action action = rule == SG_NONE ? SG_RULE_LEAVE : strategy->rules[rule].action;
    if (action == SG_RULE_ASK)
        return strategy->supports(strategy->user, rule, node, answer, s->err);
    answer->yes = action == SG_RULE_TAKE;
    answer->reason = sg_text_of("not in supported_ops");
    return SG_OK;
}

static bool is_excluded(const sg_graph *graph, uint32_t node, const sg_exclusion *exclusion) {
    if (!exclusion) return false;
    return !exclusion->unless_attr ||
           !sg_attrs_get(sg_node_attrs(graph, node), exclusion->unless_attr).bytes;
}

static sg_status screen_node(const screening *s, uint32_t node, op_match match) {
    sg_plan *plan = s->plan;
    sg_answer answer = {0};
    if (!s->strategy->selector) {
        SG_TRY(ask(s, node, match.rule, &answer));
        if (!answer.yes)
            return sg_plan_refuse(plan, node, SG_REASON_UNSUPPORTED, answer.reason, s->err);
    }
    if (!s->is_needed[node]) /* Its subgraph might have no output. */
        return sg_plan_refuse(plan, node, SG_REASON_NOT_RUNNABLE, sg_text_of("no output needs it"),
                              s->err);
    if (is_excluded(plan->graph, node, match.exclusion))
        return sg_plan_refuse(plan, node, SG_REASON_NOT_RUNNABLE,
                              sg_text_of(match.exclusion->reason), s->err);
    plan->verdicts[node].reason = SG_REASON_NOT_SELECTED;
    if (!answer.has_id) return SG_OK;
    if (!*s->ids) *s->ids = SG_ALLOCATE(sg_node_id, plan->graph->nodes.count);
    if (!*s->ids) return SG_OUT_OF_MEMORY(s->err);
    (*s->ids)[node] = (sg_node_id){true, answer.id};
    return SG_OK;
}

/* For each node, whether an output of the graph depends on it; NULL if memory runs out. */
static bool *find_needed(const sg_graph *graph) {
    const sg_dependencies without_states = {.graph = graph};
    bool *is_needed = SG_ALLOCATE(bool, graph->nodes.count);
    if (!is_needed) return NULL;
    for (uint32_t i = 0; i < graph->outputs.count; i++)
        is_needed[sg_value_node(graph, graph->outputs.items[i])] = true;
    for (uint32_t node = graph->nodes.count; node-- > 0;) {
        uint32_t other;
        for (uint32_t i = 0; (other = sg_dependency_at(&without_states, node, i)) != SG_NONE; i++)
            if (other != SG_WALK_SKIP) is_needed[other] |= is_needed[node];
    }
    return is_needed;
}

sg_status sg_plan_screen(sg_plan *plan, const sg_strategy *strategy, const sg_plan_context *context,
                         sg_node_id **ids, sg_error *err) {
    const sg_graph *graph = plan->graph;
    uint32_t op_count = graph->pool->ops.texts.count;
    op_match *matches = SG_ALLOCATE(op_match, op_count);
    bool *is_needed = find_needed(graph);
    const screening s = {plan, strategy, is_needed, ids, err};
    sg_status status = matches && is_needed ? SG_OK : SG_OUT_OF_MEMORY(err);
    for (uint32_t op = 0; status == SG_OK && op < op_count; op++)
        matches[op] = match_op(&s, context->registry, op);

    for (uint32_t node = 0; status == SG_OK && node < graph->nodes.count; node++) {
        plan->verdicts[node] =
            (sg_verdict){SG_NONE, SG_NONE, SG_NONE, SG_REASON_NOT_OFFERED, false};
        if (sg_node_is_variable(graph, node) || (context->sealed && context->sealed[node]))
            continue;
        status = screen_node(&s, node, matches[sg_graph_node(graph, node)->op]);
    }
    free(matches);
    free(is_needed);
    return status;
}
