/* Review comes after all growth. Dissolving a region cannot make a cycle, nor change another's
 * boundary, so nothing has to be found again. */
#include "partition/plan.h"

sg_status sg_plan_rename(sg_plan *plan, sg_text name, sg_error *err) {
    uint32_t id = sg_strings_intern(&plan->graph->pool->strings, name);
    if (id == SG_NONE) return SG_OUT_OF_MEMORY(err);
    plan->regions.items[plan->under_review].name = id;
    return SG_OK;
}

static uint32_t intern_key(const sg_plan *plan, sg_text key) {
    bool is_hidden =
        key.length > 4 && sg_text_starts_with(key, "__") && sg_text_ends_with(key, "__");
    bool must_hide = plan->holder && plan->holder->hides_other_attrs && !is_hidden &&
                     !sg_op_param(plan->holder, key);
    sg_text mark = sg_text_of(must_hide ? "__" : "");
    return sg_strings_join(&plan->graph->pool->strings, mark, key, mark);
}

sg_status sg_plan_add_attr(sg_plan *plan, sg_text key, sg_text value, sg_error *err) {
    sg_strings *strings = &plan->graph->pool->strings;
    sg_attr attr = {.key = intern_key(plan, key), .type = SG_ATTR_STRING};
    attr.value = sg_strings_intern(strings, value);
    if (attr.key == SG_NONE || attr.value == SG_NONE || !SG_RESERVE(plan->attrs, 1))
        return SG_OUT_OF_MEMORY(err);

    sg_span *span = &plan->regions.items[plan->under_review].attrs;
    sg_attr *attrs = &plan->attrs.items[span->first];
    key = sg_strings_get(strings, attr.key);
    uint32_t at = 0;
    while (at < span->count && sg_text_compare(sg_strings_get(strings, attrs[at].key), key) < 0)
        at++;
    if (at < span->count && attrs[at].key == attr.key)
        return SG_FAIL(err, SG_ERR_INVALID, "two attributes would both be saved as '%.*s'",
                       SG_SHOWN(key));
    memmove(&attrs[at + 1], &attrs[at], (span->count - at) * sizeof *attrs);
    attrs[at] = attr;
    span->count++;
    plan->attrs.count++;
    return SG_OK;
}

static sg_status dissolve(sg_plan *plan, uint32_t region, sg_reason reason, sg_text detail,
                          sg_error *err) {
    uint32_t member;
    for (uint32_t i = 0; (member = sg_lists_at(&plan->members, region, i)) != SG_NONE; i++)
        SG_TRY(sg_plan_refuse(plan, member, reason, detail, err));
    return SG_OK;
}

static bool lacks_input(const sg_plan *plan, const sg_region *region) {
    if (!plan->holder || !plan->holder->needs_input) return false;
    for (uint32_t i = 0; i < region->inputs.count; i++)
        if (!plan->inputs.items[region->inputs.first + i].writes) return false;
    return true;
}

static sg_status review(sg_plan *plan, uint32_t id, const sg_strategy *strategy,
                        sg_plan_context *context, sg_error *err) {
    sg_strings *strings = &plan->graph->pool->strings;
    sg_region *region = &plan->regions.items[id];
    region->attrs.first = plan->attrs.count;
    region->name = sg_names_numbered(&plan->names, strings, context->name, &context->next_number);
    if (region->name == SG_NONE) return SG_OUT_OF_MEMORY(err);

    sg_answer answer = {.yes = !strategy->review};
    if (strategy->review) {
        plan->under_review = id;
        sg_status status = strategy->review(strategy->user, id, &answer, err);
        plan->under_review = SG_NONE;
        SG_TRY(status);
    }
    if (!answer.yes) return dissolve(plan, id, SG_REASON_REJECTED, answer.reason, err);
    if (lacks_input(plan, region))
        return dissolve(plan, id, SG_REASON_NOT_RUNNABLE,
                        sg_text_of("the subgraph operator needs an input"), err);

    /* Only now is the name used up, so that a rejected region leaves no gap. */
    uint32_t name = sg_names_claim(&plan->names, strings, region->name);
    if (name == SG_NONE) return SG_OUT_OF_MEMORY(err);
    region->name = name;
    region->accepted = true;
    context->next_number++;
    return SG_OK;
}

sg_status sg_plan_review(sg_plan *plan, const sg_strategy *strategy, sg_plan_context *context,
                         sg_error *err) {
    if (!sg_names_add_graph(&plan->names, plan->graph)) return SG_OUT_OF_MEMORY(err);
    for (uint32_t region = 0; region < plan->regions.count; region++)
        SG_TRY(review(plan, region, strategy, context, err));
    return SG_OK;
}
