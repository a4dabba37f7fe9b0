#include "partition/run.h"

#include "partition/rewrite.h"

sg_run *sg_run_new(const sg_registry *registry, sg_graph *graph, sg_text name) {
    uint32_t kept_name = sg_strings_intern(&graph->pool->strings, name);
    sg_run *run = kept_name == SG_NONE ? NULL : malloc(sizeof *run);
    if (!run) return NULL;
    *run = (sg_run){
        .original = sg_graph_share(graph),
        .latest = sg_graph_share(graph),
        .context = {.registry = registry, .name = sg_graph_string(graph, kept_name)},
    };
    return run;
}

void sg_run_free(sg_run *run) {
    if (!run) return;
    for (uint32_t i = 0; i < run->stages.count; i++) {
        sg_plan_free(run->stages.items[i].plan);
        free(run->stages.items[i].places);
    }
    free(run->stages.items);
    sg_graph_free(run->original);
    sg_graph_free(run->latest);
    free(run->sealed);
    free(run);
}

static bool advance(sg_run *run, sg_stage stage) {
    sg_graph *next = sg_plan_rewrite(stage.plan, stage.places);
    bool *sealed = next ? SG_ALLOCATE(bool, next->nodes.count) : NULL;
    if (!sealed) {
        sg_graph_free(next);
        return false;
    }
    for (uint32_t node = 0; node < run->latest->nodes.count; node++)
        sealed[stage.places[node]] =
            sg_plan_takes(stage.plan, node) || (run->sealed && run->sealed[node]);
    free(run->sealed);
    sg_graph_free(run->latest);
    run->context.sealed = run->sealed = sealed;
    run->latest = next;
    return true;
}

sg_status sg_run_strategy(sg_run *run, const sg_strategy *strategy, sg_error *err) {
    sg_stage stage = {sg_plan_new(run->latest), sg_ids_new(run->latest->nodes.count)};
    if (!stage.plan || !stage.places || !SG_PUSH(run->stages, stage)) {
        sg_plan_free(stage.plan);
        free(stage.places);
        return SG_OUT_OF_MEMORY(err);
    }
    SG_TRY(sg_plan_make(stage.plan, strategy, &run->context, err));
    return advance(run, stage) ? SG_OK : SG_OUT_OF_MEMORY(err);
}

/* Gives false for a node that some stage took. Of several refusals, the row has the last that says
 * more than "unsupported", since that strategy came closest to taking the node. */
static bool find_refusal(const sg_run *run, uint32_t node, sg_tally_row *row) {
    sg_trace trace = {0, node};
    *row = (sg_tally_row){.op = sg_graph_node(run->original, node)->op, .detail = SG_NONE};
    for (; sg_trace_is_refused(run, trace); trace = sg_trace_next(run, trace)) {
        sg_verdict verdict = run->stages.items[trace.stage].plan->verdicts[trace.node];
        if (trace.stage == 0 || verdict.reason != SG_REASON_UNSUPPORTED)
            *row = (sg_tally_row){row->op, trace.stage, verdict.reason, verdict.detail, 0};
    }
    return trace.stage == run->stages.count;
}

bool sg_run_tally(const sg_run *run, sg_tally *tally) {
    for (uint32_t node = 0; run->sealed && node < run->latest->nodes.count; node++)
        tally->subgraphs += run->sealed[node];
    sg_strings distinct = {0}; /* Numbers the rows by their bytes. */
    bool ok = true;
    for (uint32_t node = 0; ok && node < run->original->nodes.count; node++) {
        if (sg_node_is_variable(run->original, node)) continue;
        tally->operators++;
        sg_tally_row row;
        if (!find_refusal(run, node, &row)) {
            tally->taken++;
            continue;
        }
        uint32_t index = sg_strings_intern(&distinct, (sg_text){(const char *)&row, sizeof row});
        ok = index < tally->left_out.count || (index != SG_NONE && SG_PUSH(tally->left_out, row));
        if (ok) tally->left_out.items[index].count++;
    }
    sg_strings_release(&distinct);
    return ok;
}
