/* Review comes after all growth. Dissolving a region cannot make a cycle, nor change another's
 * boundary, so nothing has to be found again. */
#include "plan/plan.h"

sg_status sg_plan_rename(sg_plan *plan, sg_text name, sg_error *err) {
    uint32_t id = sg_strings_intern(&plan->graph->pool->strings, name);
    if (id == SG_NONE) return SG_OUT_OF_MEMORY(err);
    plan->regions.items[plan->under_review].name = id;
    return SG_OK;
}

static uint32_t intern_key(const sg_plan *plan, sg_text key) {
    bool must_hide = plan->common->holder && plan->common->holder->hides_other_attrs &&
                     !sg_attr_key_is_hidden(key) && !sg_op_param(plan->common->holder, key, 0);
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
    SG_FOR_EACH(member, &plan->members, region)
        SG_TRY(sg_plan_refuse(plan, member, reason, detail, err));
    return SG_OK;
}

static bool lacks_input(const sg_plan *plan, const sg_region *region) {
    const sg_op *holder = plan->common->holder;
    if (plan->common->is_flat || !holder || !holder->needs_input) return false;
    for (uint32_t i = 0; i < region->inputs.count; i++)
        if (!plan->inputs.items[region->inputs.first + i].writes) return false;
    return true;
}

static sg_status review(sg_plan *plan, uint32_t id, const sg_strategy *strategy,
                        sg_plan_context *context, sg_error *err) {
    sg_strings *strings = &plan->graph->pool->strings;
    sg_region *region = &plan->regions.items[id];
    region->attrs.first = plan->attrs.count;
    region->name =
        sg_names_numbered(&plan->common->names, strings, context->name, &context->next_number);
    if (region->name == SG_NONE) return SG_OUT_OF_MEMORY(err);

    sg_answer answer = {.yes = !strategy->review};
    if (strategy->review) {
        plan->under_review = id;
        sg_status status = strategy->review(strategy->user, plan->scope, id, &answer, err);
        plan->under_review = SG_NONE;
        SG_TRY(status);
    }
    if (!answer.yes) return dissolve(plan, id, SG_REASON_REJECTED, answer.reason, err);
    if (lacks_input(plan, region))
        return dissolve(plan, id, SG_REASON_NOT_RUNNABLE,
                        sg_text_of("the subgraph operator needs an input"), err);

    /* Only now is the name used up, so that a rejected region leaves no gap. */
    uint32_t name = sg_names_claim(&plan->common->names, strings, region->name);
    if (name == SG_NONE) return SG_OUT_OF_MEMORY(err);
    region->name = name;
    region->accepted = true;
    plan->common->accepted++;
    context->next_number++;
    return SG_OK;
}

typedef struct {
    sg_plan *plan;
    uint32_t region;
} candidate;

static int compare_ids(const void *left, const void *right) {
    const candidate *a = left, *b = right;
    uint32_t first = a->plan->first_id + a->region, second = b->plan->first_id + b->region;
    return (first > second) - (first < second);
}

static int compare_costs(const void *left, const void *right) {
    const candidate *a = left, *b = right;
    double first = a->plan->regions.items[a->region].cost;
    double second = b->plan->regions.items[b->region].cost;
    return first == second ? compare_ids(a, b) : first < second ? 1 : -1;
}

/* Under max_count, only as many of the costliest are reviewed as there is room for, and the next
 * take the places of those that are rejected. */
static sg_status review_all(candidate *all, uint32_t count, const sg_strategy *strategy,
                            sg_plan_context *context, sg_error *err) {
    const sg_plan_common *common = all[0].plan->common;
    bool competes = common->accepted + count > strategy->bounds.max_count;
    if (competes) qsort(all, count, sizeof *all, compare_costs);
    uint32_t done = 0;
    for (double room;
         done < count && (room = strategy->bounds.max_count - common->accepted) >= 1;) {
        uint32_t end = room < count - done ? done + (uint32_t)room : count;
        if (competes) qsort(&all[done], end - done, sizeof *all, compare_ids);
        for (; done < end; done++)
            SG_TRY(review(all[done].plan, all[done].region, strategy, context, err));
    }
    for (; done < count; done++)
        SG_TRY(dissolve(all[done].plan, all[done].region, SG_REASON_OVER_COUNT,
                        sg_text_of("max_count subgraphs cost as much or more"), err));
    return SG_OK;
}

sg_status sg_plans_review(sg_plan *const *plans, uint32_t count, const sg_strategy *strategy,
                          sg_plan_context *context, sg_error *err) {
    SG_ARRAY(candidate) all = {0};
    bool ok = true;
    for (uint32_t i = 0; i < count; i++) {
        plans[i]->is_reviewed = true;
        for (uint32_t region = 0; ok && region < plans[i]->regions.count; region++)
            ok = SG_PUSH(all, ((candidate){plans[i], region}));
    }
    sg_status status = ok ? SG_OK : SG_OUT_OF_MEMORY(err);
    if (ok && all.count) status = review_all(all.items, all.count, strategy, context, err);
    free(all.items);
    return status;
}
