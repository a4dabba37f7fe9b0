#include "partition/plan.h"

#include "partition/body.h"

sg_plan *sg_plan_new(sg_graph *graph) {
    sg_plan *plan = malloc(sizeof *plan);
    if (plan) *plan = (sg_plan){.graph = sg_graph_share(graph), .under_review = SG_NONE};
    return plan;
}

void sg_plan_free(sg_plan *plan) {
    if (!plan) return;
    sg_graph_free(plan->graph);
    sg_strings_release(&plan->words);
    free(plan->verdicts);
    free(plan->regions.items);
    sg_lists_release(&plan->members);
    sg_lists_release(&plan->outputs);
    sg_lists_release(&plan->layouts);
    sg_lists_release(&plan->waits);
    free(plan->inputs.items);
    free(plan->attrs.items);
    free(plan->input_of_edge);
    sg_dependencies_release(&plan->dependencies);
    sg_lists_release(&plan->neighbours[SG_BACKWARD]);
    sg_lists_release(&plan->neighbours[SG_FORWARD]);
    free(plan->ranks);
    sg_names_release(&plan->names);
    sg_body_builder_free(plan->body_builder);
    free(plan);
}

static sg_status choose_op(sg_plan *plan, sg_text name, const sg_registry *registry,
                           sg_error *err) {
    sg_pool *pool = plan->graph->pool;
    sg_text domain = sg_text_of(pool->format->name);
    if (!name.bytes) name = sg_text_of(pool->format->subgraph_op);
    plan->holder = sg_registry_find(registry, domain, name);
    /* The runtime would run such a node as what it is, and ignore the body. */
    if ((plan->holder && !plan->holder->holds_subgraph) ||
        sg_text_is(name, pool->format->variable_op))
        return SG_FAIL(err, SG_ERR_INVALID,
                       "expected op to be %s or an operator of your own, but '%.*s' cannot hold a "
                       "subgraph",
                       pool->format->subgraph_op, SG_SHOWN(name));
    plan->op = sg_pool_op(pool, domain, plan->holder ? sg_text_of(plan->holder->name) : name);
    return plan->op == SG_NONE ? SG_OUT_OF_MEMORY(err) : SG_OK;
}

sg_status sg_plan_make(sg_plan *plan, const sg_strategy *strategy, sg_plan_context *context,
                       sg_error *err) {
    SG_TRY(choose_op(plan, strategy->op, context->registry, err));
    plan->strategy = sg_strings_intern(&plan->words, strategy->name);
    plan->verdicts = SG_ALLOCATE(sg_verdict, plan->graph->nodes.count);
    if (plan->strategy == SG_NONE || !plan->verdicts ||
        !sg_dependencies_init(&plan->dependencies, plan->graph))
        return SG_OUT_OF_MEMORY(err);

    sg_node_id *ids = NULL;
    sg_status status = sg_plan_screen(plan, strategy, context, &ids, err);
    if (status == SG_OK) status = sg_plan_grow(plan, strategy, ids, err);
    free(ids);
    SG_TRY(status);
    if (!sg_plan_find_boundaries(plan, strategy->dedup_inputs)) return SG_OUT_OF_MEMORY(err);
    return sg_plan_review(plan, strategy, context, err);
}

const char *sg_reason_name(sg_reason reason) {
    static const char *const names[] = {
        [SG_REASON_NOT_OFFERED] = "not_offered",   [SG_REASON_UNSUPPORTED] = "unsupported",
        [SG_REASON_NOT_RUNNABLE] = "not_runnable", [SG_REASON_REJECTED] = "rejected",
        [SG_REASON_NOT_SELECTED] = "not_selected", [SG_REASON_CYCLE] = "cycle",
        [SG_REASON_FILTERED] = "filtered",
    };
    return names[reason];
}

sg_status sg_plan_refuse(sg_plan *plan, uint32_t node, sg_reason reason, sg_text detail,
                         sg_error *err) {
    sg_verdict *verdict = &plan->verdicts[node];
    verdict->reason = (uint8_t)reason;
    verdict->detail = detail.bytes ? sg_strings_intern(&plan->words, detail) : SG_NONE;
    return detail.bytes && verdict->detail == SG_NONE ? SG_OUT_OF_MEMORY(err) : SG_OK;
}
