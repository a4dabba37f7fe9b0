#include "partition/run.h"

#include "partition/rewrite.h"

sg_run *sg_run_new(const sg_registry *registry, sg_graph *graph, sg_text name) {
    uint32_t kept_name = sg_strings_intern(&graph->pool->strings, name);
    sg_run *run = kept_name == SG_NONE ? NULL : malloc(sizeof *run);
    if (!run) return NULL;
    *run = (sg_run){
        .latest = sg_graph_share(graph),
        .context = {.registry = registry, .name = sg_graph_string(graph, kept_name)},
    };
    return run;
}

static void release_stage(sg_stage stage) {
    sg_graph_free(stage.graph);
    sg_plan_free(stage.plan);
    free(stage.places);
    free(stage.added.items);
}

void sg_run_free(sg_run *run) {
    if (!run) return;
    for (uint32_t i = 0; i < run->stages.count; i++) release_stage(run->stages.items[i]);
    free(run->stages.items);
    sg_graph_free(run->latest);
    free(run->sealed);
    free(run);
}

/* Takes over `next`, which may be NULL. */
static sg_status advance(sg_run *run, sg_stage stage, sg_graph *next, sg_error *err) {
    bool *sealed = next ? SG_ALLOCATE(bool, next->nodes.count) : NULL;
    if (!sealed) {
        sg_graph_free(next);
        return SG_OUT_OF_MEMORY(err);
    }
    for (uint32_t node = 0; node < run->latest->nodes.count; node++)
        if (stage.places[node] != SG_NONE)
            sealed[stage.places[node]] = (stage.plan && sg_plan_takes(stage.plan, node)) ||
                                         (run->sealed && run->sealed[node]);
    free(run->sealed);
    sg_graph_free(run->latest);
    run->context.sealed = run->sealed = sealed;
    run->latest = next;
    return SG_OK;
}

sg_status sg_run_strategy(sg_run *run, const sg_strategy *strategy, sg_error *err) {
    sg_stage stage = {
        .graph = sg_graph_share(run->latest),
        .places = sg_ids_new(run->latest->nodes.count),
        .plan = sg_plan_new(run->latest),
    };
    if (!stage.plan || !stage.places || !SG_PUSH(run->stages, stage)) {
        release_stage(stage);
        return SG_OUT_OF_MEMORY(err);
    }
    SG_TRY(sg_plan_make(stage.plan, strategy, &run->context, err));
    return advance(run, stage, sg_plan_rewrite(stage.plan, stage.places), err);
}

static bool list_added(sg_stage *stage, const sg_editor *editor) {
    for (uint32_t node = stage->graph->nodes.count; node < editor->graph->nodes.count; node++)
        if (stage->places[node] != SG_NONE && !SG_PUSH(stage->added, stage->places[node]))
            return false;
    return true;
}

sg_status sg_run_pass(sg_run *run, sg_text name, const sg_editor *editor, sg_error *err) {
    sg_stage stage = {
        .graph = sg_graph_share(run->latest),
        .places = sg_ids_new(editor->graph->nodes.count),
        .pass_name = sg_strings_intern(&run->latest->pool->strings, name),
    };
    sg_graph *next = NULL;
    sg_status status = stage.places && stage.pass_name != SG_NONE
                           ? sg_editor_finish(editor, true, stage.places, &next, err)
                           : SG_OUT_OF_MEMORY(err);
    if (status == SG_OK) status = sg_graph_check_outputs(editor->graph, err);
    if (status == SG_OK && !(list_added(&stage, editor) && SG_PUSH(run->stages, stage)))
        status = SG_OUT_OF_MEMORY(err);
    if (status == SG_OK) return advance(run, stage, next, err);
    release_stage(stage);
    sg_graph_free(next);
    return status;
}
