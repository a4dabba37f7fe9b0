#include "partition/run.h"

#include "grouping/grouping.h"
#include "partition/rewrite.h"

static void release_stage(sg_stage stage) {
    sg_scopes_release(&stage.scopes);
    if (stage.common) sg_plan_common_release(stage.common);
    free(stage.common);
    free(stage.arrivals.items);
    sg_graph_free(stage.graph);
}

/* Takes over `graph`, which may be NULL. */
static bool add_stage(sg_run *run, sg_graph *graph) {
    sg_stage stage = {.graph = graph};
    bool ok = graph && sg_scopes_init(&stage.scopes, graph, run->context.registry) &&
              (!run->stages.count || sg_scopes_link(&sg_run_last(run)->scopes, &stage.scopes)) &&
              SG_PUSH(run->stages, stage);
    if (!ok) release_stage(stage);
    return ok;
}

sg_run *sg_run_new(const sg_registry *registry, sg_graph *graph, sg_text name) {
    uint32_t kept_name = sg_strings_intern(&graph->pool->strings, name);
    sg_run *run = kept_name == SG_NONE ? NULL : malloc(sizeof *run);
    if (!run) return NULL;
    *run = (sg_run){
        .context = {.registry = registry, .name = sg_graph_string(graph, kept_name)},
        .number = ++graph->pool->runs,
    };
    if (add_stage(run, sg_graph_share(graph))) return run;
    sg_run_free(run);
    return NULL;
}

void sg_run_free(sg_run *run) {
    if (!run) return;
    for (uint32_t i = 0; i < run->stages.count; i++) release_stage(run->stages.items[i]);
    free(run->stages.items);
    free(run);
}

sg_status sg_run_begin(sg_run *run, const sg_strategy *strategy, sg_error *err) {
    sg_stage *stage = sg_run_last(run);
    stage->common = malloc(sizeof *stage->common);
    if (!stage->common) return SG_OUT_OF_MEMORY(err);
    *stage->common = (sg_plan_common){.run = run->number};
    run->recurses = strategy->recurse;
    run->next_scope = 0;
    return sg_plan_common_init(stage->common, stage->graph, strategy, run->context.registry, err);
}

static bool is_due(const sg_run *run, const sg_scope *scope) {
    if (scope->plan || scope->parent == SG_NONE) return !scope->plan;
    const sg_plan *outer = sg_run_last(run)->scopes.items[scope->parent].plan;
    if (!run->recurses || !outer) return false;
    return outer->is_reviewed ? !sg_plan_takes(outer, scope->node)
                              : outer->verdicts[scope->node].region == SG_NONE;
}

uint32_t sg_run_next_scope(sg_run *run) {
    const sg_scopes *scopes = &sg_run_last(run)->scopes;
    for (; run->next_scope < scopes->count; run->next_scope++)
        if (is_due(run, &scopes->items[run->next_scope])) return run->next_scope;
    return SG_NONE;
}

/* Finds the regions, and what enters and leaves them. */
static sg_status find_regions(sg_plan *plan, const sg_strategy *strategy,
                              const sg_plan_context *context, sg_error *err) {
    plan->verdicts = SG_ALLOCATE(sg_verdict, plan->graph->nodes.count);
    if (!plan->verdicts || !sg_dependencies_init(&plan->dependencies, plan->graph) ||
        !sg_plan_list_neighbours(plan, plan->neighbours))
        return SG_OUT_OF_MEMORY(err);
    SG_TRY(sg_plan_group(plan, strategy, context, err));
    if (!plan->ranks) sg_plan_release_neighbours(plan);
    plan->first_id = plan->common->found;
    plan->common->found += plan->regions.count;
    return sg_plan_find_boundaries(plan, strategy) ? SG_OK : SG_OUT_OF_MEMORY(err);
}

sg_status sg_run_find(sg_run *run, const sg_strategy *strategy, sg_error *err) {
    sg_stage *stage = sg_run_last(run);
    sg_scope *scope = &stage->scopes.items[run->next_scope];
    scope->plan = sg_plan_new(scope->graph, stage->common, run->next_scope);
    if (!scope->plan) return SG_OUT_OF_MEMORY(err);
    return find_regions(scope->plan, strategy, &run->context, err);
}

sg_status sg_run_review(sg_run *run, const sg_strategy *strategy, sg_error *err) {
    const sg_scopes *scopes = &sg_run_last(run)->scopes;
    sg_plan **plans = SG_ALLOCATE(sg_plan *, scopes->count);
    if (!plans) return SG_OUT_OF_MEMORY(err);
    uint32_t count = 0;
    for (const sg_scope *scope = scopes->items; scope < scopes->items + scopes->count; scope++)
        if (scope->plan && !scope->plan->is_reviewed) plans[count++] = scope->plan;
    sg_status status = sg_plans_review(plans, count, strategy, &run->context, err);
    free(plans);
    run->next_scope = 0;
    return status;
}

/* A new graph is not shared yet, so the new bodies can be put into it. */
static bool rewrite_scopes(sg_scopes *scopes, sg_graph **graphs) {
    for (uint32_t id = 0; id < scopes->count; id++) {
        sg_scope *scope = &scopes->items[id];
        if (!scope->plan) continue;
        scope->places = sg_ids_new(scope->graph->nodes.count);
        graphs[id] = scope->places ? sg_plan_rewrite(scope->plan, scope->places) : NULL;
        if (!graphs[id]) return false;
        if (scope->parent == SG_NONE) continue;
        sg_graph *outer = graphs[scope->parent];
        uint32_t node = scopes->items[scope->parent].places[scope->node];
        sg_graph **body =
            &outer->bodies.items[sg_node_extras(outer, node)->bodies.first + scope->body];
        sg_graph_free(*body);
        *body = graphs[id];
    }
    return true;
}

sg_status sg_run_end(sg_run *run, sg_error *err) {
    sg_scopes *scopes = &sg_run_last(run)->scopes;
    sg_graph **graphs = SG_ALLOCATE(sg_graph *, scopes->count);
    if (!graphs) return SG_OUT_OF_MEMORY(err);
    bool ok = rewrite_scopes(scopes, graphs) && graphs[0];
    const sg_plan_common *common = sg_run_last(run)->common;
    if (!ok)
        sg_graph_free(graphs[0]);
    else if (common->is_flat)
        graphs[0]->labels_host = true;
    else if (common->accepted)
        graphs[0]->is_as_read = false;
    ok = ok && add_stage(run, graphs[0]);
    free(graphs);
    return ok ? SG_OK : SG_OUT_OF_MEMORY(err);
}

sg_status sg_run_strategy(sg_run *run, const sg_strategy *strategy, sg_error *err) {
    SG_TRY(sg_run_begin(run, strategy, err));
    while (sg_run_next_scope(run) != SG_NONE) {
        while (sg_run_next_scope(run) != SG_NONE) SG_TRY(sg_run_find(run, strategy, err));
        SG_TRY(sg_run_review(run, strategy, err));
    }
    return sg_run_end(run, err);
}

/* `old` is the scope that the last stage's came from, or NULL. */
static bool list_arrivals_in(sg_run *run, uint32_t scope, const sg_scope *old) {
    sg_stage *stage = sg_run_last(run);
    const sg_graph *graph = stage->scopes.items[scope].graph;
    bool *is_old = SG_ALLOCATE(bool, graph->nodes.count), ok = is_old != NULL;
    for (uint32_t node = 0; ok && old && node < old->graph->nodes.count; node++)
        if (sg_scope_place(old, node) != SG_NONE) is_old[sg_scope_place(old, node)] = true;
    for (uint32_t node = 0; ok && node < graph->nodes.count; node++)
        if (!is_old[node] && !sg_node_is_variable(graph, node) &&
            sg_node_extras(graph, node)->made_by != run->number)
            ok = SG_PUSH(stage->arrivals, ((sg_trace){run->stages.count - 1, scope, node}));
    free(is_old);
    return ok;
}

static bool list_arrivals(sg_run *run) {
    const sg_scopes *old = &run->stages.items[run->stages.count - 2].scopes;
    uint32_t count = sg_run_last(run)->scopes.count;
    const sg_scope **origins = SG_ALLOCATE(const sg_scope *, count);
    bool ok = origins != NULL;
    for (const sg_scope *scope = old->items; ok && scope < old->items + old->count; scope++)
        if (scope->next != SG_NONE) origins[scope->next] = scope;
    for (uint32_t scope = 0; ok && scope < count; scope++)
        ok = list_arrivals_in(run, scope, origins[scope]);
    free(origins);
    return ok;
}

sg_status sg_run_pass(sg_run *run, sg_text name, const sg_editor *editor, sg_error *err) {
    sg_stage *stage = sg_run_last(run);
    uint32_t *places = stage->scopes.items[0].places = sg_ids_new(editor->graph->nodes.count);
    stage->pass_name = sg_strings_intern(&stage->graph->pool->strings, name);
    if (!places || stage->pass_name == SG_NONE) return SG_OUT_OF_MEMORY(err);
    sg_graph *next = NULL;
    SG_TRY(sg_graph_check_outputs(editor->graph, err));
    SG_TRY(sg_editor_finish(editor, true, places, &next, err));
    if (next->nodes.count != stage->graph->nodes.count) next->is_as_read = false;
    return add_stage(run, next) && list_arrivals(run) ? SG_OK : SG_OUT_OF_MEMORY(err);
}
