#include "report/trace.h"

bool sg_trace_start(const sg_run *run, sg_trace *cursor, sg_trace *start) {
    const sg_scopes *scopes = &run->stages.items[0].scopes;
    for (; !cursor->stage && cursor->scope < scopes->count; cursor->scope++, cursor->node = 0) {
        const sg_graph *graph = scopes->items[cursor->scope].graph;
        while (cursor->node < graph->nodes.count) {
            *start = *cursor;
            if (!sg_node_is_variable(graph, cursor->node++)) return true;
        }
    }
    for (; cursor->stage < run->stages.count; cursor->stage++, cursor->node = 0) {
        const sg_stage *stage = &run->stages.items[cursor->stage];
        if (cursor->node >= stage->arrivals.count) continue;
        *start = stage->arrivals.items[cursor->node++];
        return true;
    }
    return false;
}

bool sg_trace_is_taken(const sg_run *run, sg_trace *trace) {
    for (sg_trace at = *trace; at.scope != SG_NONE;) {
        const sg_scope *scope = sg_trace_scope(run, at);
        if (scope->plan && sg_plan_takes(scope->plan, at.node)) {
            *trace = at;
            return true;
        }
        at = (sg_trace){at.stage, scope->parent, scope->node};
    }
    return false;
}

bool sg_trace_advance(const sg_run *run, sg_trace *trace) {
    const sg_scope *scope = sg_trace_scope(run, *trace);
    if (scope->next == SG_NONE || (scope->plan && sg_plan_takes(scope->plan, trace->node)))
        return false;
    uint32_t place = sg_scope_place(scope, trace->node);
    if (place != SG_NONE) *trace = (sg_trace){trace->stage + 1, scope->next, place};
    return place != SG_NONE;
}

sg_trace sg_trace_end(const sg_run *run, sg_trace trace) {
    while (sg_trace_advance(run, &trace)) continue;
    return trace;
}

sg_text sg_trace_subgraph_name(const sg_run *run, sg_trace trace) {
    trace = sg_trace_end(run, trace);
    if (!sg_trace_is_taken(run, &trace)) return (sg_text){0};
    const sg_plan *plan = sg_trace_scope(run, trace)->plan;
    return sg_graph_string(plan->graph,
                           plan->regions.items[plan->verdicts[trace.node].region].name);
}

const sg_stage *sg_trace_remover(const sg_run *run, sg_trace member) {
    for (sg_trace at = member; at.stage + 1 < run->stages.count;) {
        sg_trace_is_taken(run, &at); /* A loop around the subgraph may go into a later one. */
        const sg_scope *scope = sg_trace_scope(run, at);
        uint32_t place = scope->next == SG_NONE ? SG_NONE : sg_scope_place(scope, at.node);
        if (place == SG_NONE) return &run->stages.items[at.stage];
        at = (sg_trace){at.stage + 1, scope->next, place};
    }
    return NULL;
}

sg_refusal sg_trace_refusal(const sg_run *run, sg_trace trace) {
    const sg_plan *plan = sg_trace_scope(run, trace)->plan;
    if (!plan)
        return (sg_refusal){SG_REASON_UNSUPPORTED, sg_text_of("in a body, with recurse off")};
    sg_verdict verdict = plan->verdicts[trace.node];
    return (sg_refusal){(sg_reason)verdict.reason,
                        sg_strings_get(&plan->common->words, verdict.detail)};
}

/* Of several refusals, a node counts under the last that says more than "unsupported", since that
 * strategy came closest to taking it. `distinct` numbers the rows. */
static bool count_refusal(const sg_run *run, sg_trace trace, sg_tally *tally,
                          sg_strings *distinct) {
    sg_tally_row row = {.op = sg_trace_node(run, trace)->op};
    do {
        if (!run->stages.items[trace.stage].common) continue;
        sg_refusal refusal = sg_trace_refusal(run, trace);
        if (row.refusal.reason == SG_REASON_NOT_OFFERED || refusal.reason != SG_REASON_UNSUPPORTED)
            row.refusal = refusal;
    } while (sg_trace_advance(run, &trace));
    if (row.refusal.reason == SG_REASON_NOT_OFFERED) return true;
    /* Each such node has times of its own. */
    if (row.refusal.reason == SG_REASON_NOT_WORTH_IT) row.refusal.detail = (sg_text){0};
    /* Words are interned, so their address stands for them. */
    const uintptr_t key[] = {row.op, row.refusal.reason, (uintptr_t)row.refusal.detail.bytes};
    uint32_t index = sg_strings_intern(distinct, (sg_text){(const char *)key, sizeof key});
    if (index == SG_NONE || (index == tally->left_out.count && !SG_PUSH(tally->left_out, row)))
        return false;
    tally->left_out.items[index].count++;
    return true;
}

static uint32_t count_members(const sg_graph *graph, uint32_t node) {
    const sg_graph *body = sg_node_body(graph, node, 0);
    return body->nodes.count - body->inputs.count;
}

/* The nodes of a body that a pass has given a subgraph cannot be traced, so they go by number. */
static void count_new_bodies(const sg_run *run, uint32_t stage, uint32_t id, sg_tally *tally) {
    const sg_scope *scope = sg_run_scope(run, stage, id);
    for (uint32_t node = 0; scope->next != SG_NONE && node < scope->graph->nodes.count; node++) {
        if (sg_node_extras(scope->graph, node)->made_by != run->number ||
            sg_trace_remover(run, (sg_trace){stage, id, node}))
            continue;
        const sg_graph *next = sg_run_scope(run, stage + 1, scope->next)->graph;
        uint32_t before = count_members(scope->graph, node);
        uint32_t after = count_members(next, sg_scope_place(scope, node));
        tally->taken += after - before;
        tally->operators += after - before;
        tally->added += after > before ? after - before : 0;
        tally->removed += before > after ? before - after : 0;
    }
}

bool sg_run_tally(const sg_run *run, sg_tally *tally) {
    sg_strings distinct = {0};
    bool ok = true;
    for (sg_trace cursor = {0}, start; ok && sg_trace_start(run, &cursor, &start);) {
        sg_trace end = sg_trace_end(run, start);
        bool is_left = end.stage == run->stages.count - 1;
        bool is_taken = sg_trace_is_taken(run, &end) && !sg_trace_remover(run, end);
        tally->added += start.stage > 0;
        tally->taken += is_taken;
        tally->operators += is_left || is_taken;
        tally->removed += !is_left && !is_taken;
        if (is_left) ok = count_refusal(run, start, tally, &distinct);
    }
    for (uint32_t stage = 0; stage + 1 < run->stages.count; stage++)
        for (uint32_t scope = 0; scope < run->stages.items[stage].scopes.count; scope++)
            if (!run->stages.items[stage].common) count_new_bodies(run, stage, scope, tally);
    sg_strings_release(&distinct);
    return ok;
}
