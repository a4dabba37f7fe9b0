#include "partition/trace.h"

bool sg_trace_start(const sg_run *run, sg_trace_cursor *cursor, sg_trace *start) {
    for (; cursor->stage <= run->stages.count; *cursor = (sg_trace_cursor){cursor->stage + 1, 0}) {
        const sg_graph *graph = sg_run_graph(run, cursor->stage);
        const sg_ids *added = cursor->stage ? &run->stages.items[cursor->stage - 1].added : NULL;
        while (cursor->index < (added ? added->count : graph->nodes.count)) {
            uint32_t index = cursor->index++;
            *start = (sg_trace){cursor->stage, added ? added->items[index] : index};
            if (!sg_node_is_variable(graph, start->node)) return true;
        }
    }
    return false;
}

sg_trace sg_trace_end(const sg_run *run, sg_trace trace) {
    while (sg_trace_goes_on(run, trace)) trace = sg_trace_next(run, trace);
    return trace;
}

/* Of several refusals, the row has the last that says more than "unsupported", since that strategy
 * came closest to taking the node. Its stage is SG_NONE if no strategy saw the node. */
static sg_tally_row find_refusal(const sg_run *run, sg_trace trace) {
    const sg_node *node = sg_graph_node(sg_run_graph(run, trace.stage), trace.node);
    sg_tally_row row = {.op = node->op, .stage = SG_NONE};
    for (; sg_trace_goes_on(run, trace); trace = sg_trace_next(run, trace)) {
        if (!sg_trace_plan(run, trace)) continue;
        sg_verdict verdict = sg_trace_plan(run, trace)->verdicts[trace.node];
        if (row.stage == SG_NONE || verdict.reason != SG_REASON_UNSUPPORTED)
            row = (sg_tally_row){row.op, trace.stage, verdict.reason, verdict.detail, 0};
    }
    return row;
}

/* `distinct` numbers the rows by their bytes. */
static bool count_row(sg_tally *tally, sg_strings *distinct, sg_tally_row row) {
    if (row.stage == SG_NONE) return true;
    uint32_t index = sg_strings_intern(distinct, (sg_text){(const char *)&row, sizeof row});
    if (index == SG_NONE || (index == tally->left_out.count && !SG_PUSH(tally->left_out, row)))
        return false;
    tally->left_out.items[index].count++;
    return true;
}

bool sg_run_tally(const sg_run *run, sg_tally *tally) {
    for (uint32_t node = 0; run->sealed && node < run->latest->nodes.count; node++)
        tally->subgraphs += run->sealed[node];
    sg_strings distinct = {0};
    sg_trace_cursor cursor = {0};
    bool ok = true;
    for (sg_trace start; ok && sg_trace_start(run, &cursor, &start);) {
        sg_trace end = sg_trace_end(run, start);
        bool is_left = end.stage == run->stages.count, is_taken = sg_trace_plan(run, end) != NULL;
        tally->added += start.stage > 0;
        tally->taken += is_taken;
        tally->operators += is_left || is_taken;
        tally->removed += !is_left && !is_taken;
        if (is_left) ok = count_row(tally, &distinct, find_refusal(run, start));
    }
    sg_strings_release(&distinct);
    return ok;
}
