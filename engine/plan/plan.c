#include "plan/plan.h"

#include "plan/body.h"

static sg_status choose_op(sg_plan_common *common, sg_pool *pool, sg_text name,
                           const sg_registry *registry, sg_error *err) {
    const char *own_domain = pool->format->subgraph_domain;
    if (!name.bytes) name = sg_text_of(pool->format->subgraph_op);
    sg_text domain =
        own_domain ? sg_take_domain(&name, own_domain) : sg_text_of(pool->format->name);
    if (own_domain && (!name.length || !(sg_text_is(domain, own_domain) ||
                                         sg_registry_is_free_domain(registry, domain))))
        return SG_FAIL(
            err, SG_ERR_INVALID,
            "expected op to be NAME or DOMAIN:NAME in a domain of your own, got '%.*s:%.*s'",
            SG_SHOWN(domain), SG_SHOWN(name));
    common->holder = sg_registry_find(registry, domain, name);
    /* The runtime would run such a node as what it is, and ignore the body. */
    if ((common->holder && !common->holder->holds_subgraph) ||
        sg_text_is(name, pool->format->variable_op))
        return SG_FAIL(err, SG_ERR_INVALID,
                       "expected op to be %s or an operator of your own, but '%.*s' cannot hold a "
                       "subgraph",
                       pool->format->subgraph_op, SG_SHOWN(name));
    common->op = sg_pool_op(pool, domain, common->holder ? sg_text_of(common->holder->name) : name);
    return common->op == SG_NONE ? SG_OUT_OF_MEMORY(err) : SG_OK;
}

sg_status sg_plan_common_init(sg_plan_common *common, const sg_graph *model,
                              const sg_strategy *strategy, const sg_registry *registry,
                              sg_error *err) {
    common->strategy = sg_strings_intern(&common->words, strategy->name);
    common->is_flat = strategy->is_flat;
    common->shares_functions = strategy->shares_functions;
    common->label = sg_strings_intern(&model->pool->strings, strategy->name);
    if (common->strategy == SG_NONE || common->label == SG_NONE ||
        !sg_names_add_graph(&common->names, model))
        return SG_OUT_OF_MEMORY(err);
    return choose_op(common, model->pool, strategy->op, registry, err);
}

void sg_plan_common_release(sg_plan_common *common) {
    sg_strings_release(&common->words);
    sg_names_release(&common->names);
    free(common->used_in.items);
}

sg_plan *sg_plan_new(sg_graph *graph, sg_plan_common *common, uint32_t scope) {
    sg_plan *plan = malloc(sizeof *plan);
    if (plan) *plan = (sg_plan){graph, common, scope, .under_review = SG_NONE};
    return plan;
}

bool sg_plan_set_kernels(sg_plan *plan, const sg_strategy *strategy) {
    if (!strategy->kernel_names) return true;
    uint32_t count = strategy->kernels.ends.count;
    plan->kernel_of = sg_ids_new(plan->graph->nodes.count);
    if (!plan->kernel_of) return false;
    for (uint32_t kernel = 0; kernel < count; kernel++) {
        uint32_t name = sg_strings_intern(&plan->common->words, strategy->kernel_names[kernel]);
        if (name == SG_NONE || !SG_PUSH(plan->kernel_names, name)) return false;
        SG_FOR_EACH(node, &strategy->kernels, kernel) plan->kernel_of[node] = kernel;
    }
    return sg_lists_gather(plan->kernel_of, plan->graph->nodes.count, count, &plan->kernels);
}

void sg_plan_release_neighbours(sg_plan *plan) {
    sg_lists_release(&plan->neighbours[SG_BACKWARD]);
    sg_lists_release(&plan->neighbours[SG_FORWARD]);
}

void sg_plan_free(sg_plan *plan) {
    if (!plan) return;
    free(plan->verdicts);
    free(plan->regions.items);
    sg_lists_release(&plan->members);
    sg_lists_release(&plan->outputs);
    sg_lists_release(&plan->layouts);
    sg_lists_release(&plan->waits);
    free(plan->inputs.items);
    free(plan->attrs.items);
    free(plan->input_of_edge);
    free(plan->swaps.items);
    free(plan->kernel_of);
    free(plan->measures);
    sg_lists_release(&plan->kernels);
    free(plan->kernel_names.items);
    sg_dependencies_release(&plan->dependencies);
    sg_plan_release_neighbours(plan);
    free(plan->ranks);
    sg_body_builder_free(plan->body_builder);
    free(plan);
}

/* Variables never join a region, and no path between operators passes through one. */
bool sg_plan_list_neighbours(const sg_plan *plan, sg_lists neighbours[2]) {
    return sg_dependencies_list(&plan->dependencies, &neighbours[SG_BACKWARD],
                                &neighbours[SG_FORWARD]);
}

const char *sg_reason_name(sg_reason reason) {
    static const char *const names[] = {
        [SG_REASON_NOT_OFFERED] = "not_offered",
        [SG_REASON_UNSUPPORTED] = "unsupported",
        [SG_REASON_NOT_RUNNABLE] = "not_runnable",
        [SG_REASON_NOT_SELECTED] = "not_selected",
        [SG_REASON_CYCLE] = "cycle",
        [SG_REASON_FILTERED] = "filtered",
        [SG_REASON_KEPT_TOGETHER] = "kept_together",
        [SG_REASON_TRIMMED] = "trimmed",
        [SG_REASON_TOO_SMALL] = "too_small",
        [SG_REASON_TOO_LARGE] = "too_large",
        [SG_REASON_OVER_COUNT] = "over_count",
        [SG_REASON_REJECTED] = "rejected",
        [SG_REASON_NOT_WORTH_IT] = "not_worth_it",
        [SG_REASON_DEVICE_REFUSED] = "device_refused",
    };
    return names[reason];
}

sg_status sg_plan_refuse(sg_plan *plan, uint32_t node, sg_reason reason, sg_text detail,
                         sg_error *err) {
    sg_verdict *verdict = &plan->verdicts[node];
    verdict->reason = (uint8_t)reason;
    verdict->detail = detail.bytes ? sg_strings_intern(&plan->common->words, detail) : SG_NONE;
    return detail.bytes && verdict->detail == SG_NONE ? SG_OUT_OF_MEMORY(err) : SG_OK;
}

bool sg_plan_put_first(sg_plan *plan, uint32_t node, uint32_t position) {
    if (!sg_ids_cover(&plan->swaps, node)) return false;
    plan->swaps.items[node] = position;
    return true;
}
