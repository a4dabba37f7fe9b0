/* sg.Run, which scripts/sgengine/strategy/job.lua drives a stage at a time. Users never see one. */
#include "binding.h"
#include "graph/labels.h"
#include "report/report.h"

sgl_run *sgl_check_run(lua_State *L, int index) {
    sgl_run *object = luaL_checkudata(L, index, SGL_RUN);
    if (!object->run) luaL_error(L, "the result has been collected");
    return object;
}

static uint32_t last_stage(const sg_run *run) { return run->stages.count - 1; }

/* A body must be the object that its node gives, for inference to reach it. */
static void push_new_scope_graph(lua_State *L, int run_index, uint32_t stage, sg_scope scope) {
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    if (scope.parent == SG_NONE) {
        lua_rawgeti(L, -1, 0);
        sgl_new_graph(L, -1);
        sgl_adopt_graph(L, sg_graph_share(scope.graph));
        lua_remove(L, -2);
        return;
    }
    sgl_push_scope_graph(L, run_index, stage, scope.parent);
    sgl_push_node(L, -1, scope.node);
    lua_getfield(L, -1, "bodies");
    lua_rawgeti(L, -1, (lua_Integer)scope.body + 1);
    lua_replace(L, -4);
    lua_pop(L, 2);
}

void sgl_push_scope_graph(lua_State *L, int run_index, uint32_t stage, uint32_t id) {
    run_index = lua_absindex(L, run_index);
    sg_scope scope = *sg_run_scope(sgl_check_run(L, run_index)->run, stage, id);
    lua_Integer key = (lua_Integer)id * UINT32_MAX + stage;
    lua_getiuservalue(L, run_index, SGL_RUN_GRAPHS);
    /* An object that has been edited since no longer stands for this graph. */
    if (lua_rawgeti(L, -1, key) == LUA_TNIL ||
        sgl_check_graph(L, -1)->editor.graph != scope.graph) {
        lua_pop(L, 1);
        push_new_scope_graph(L, run_index, stage, scope);
        lua_pushvalue(L, -1);
        lua_rawseti(L, -3, key);
    }
    lua_remove(L, -2);
}

/* Makes the edited graph in slot 1 a proper one. Its handles follow, so that a caller finds its own
 * nodes in the result; only a graph that must keep its ids, in a pass or under a pattern's guard,
 * is replaced with a copy. */
static void finish_edits(lua_State *L) {
    sgl_graph *object = sgl_check_graph(L, 1);
    sgl_check_not_collecting(L);
    sgl_check_not_inferring(L, object);
    const uint32_t *places;
    sg_graph *graph = sgl_push_finished(L, 1, false, &places);
    if (object->is_in_pass || object->why_read_only) {
        lua_replace(L, 1);
        return;
    }
    sgl_renumber_handles(L, 1, graph, places);
    object->finished_changes += object->editor.changes.count;
    sg_inference_release(&object->inference);
    sg_editor_release(&object->editor);
    object->editor.graph = sg_graph_share(graph);
}

/* core.new_run(graph, name) */
static int new_run(lua_State *L) {
    const sg_editor *editor = &sgl_check_graph(L, 1)->editor;
    sg_text name = sgl_check_text(L, 2);
    sg_error err;
    if (sg_graph_check_outputs(editor->graph, &err) != SG_OK) sgl_fail(L, "%s", err.message);
    if (editor->is_edited) finish_edits(L);
    editor = &sgl_check_graph(L, 1)->editor;

    sgl_run *object = sgl_new_object(L, SGL_RUN, sizeof *object, SGL_RUN_DESCRIPTIONS);
    for (int table = SGL_RUN_GRAPHS; table <= SGL_RUN_DESCRIPTIONS; table++) {
        lua_newtable(L);
        if (table == SGL_RUN_GRAPHS) {
            lua_pushvalue(L, 1);
            lua_rawseti(L, -2, 0);
        }
        lua_setiuservalue(L, -2, table);
    }
    object->run = sg_run_new(editor->registry, editor->graph, name);
    if (!object->run) sgl_out_of_memory(L);
    return 1;
}

/* run:graph(step or nil) gives the graph that the step was given, or else the latest. */
static int stage_graph(lua_State *L) {
    uint32_t last = last_stage(sgl_check_run(L, 1)->run);
    sgl_push_scope_graph(L, 1, (uint32_t)luaL_optinteger(L, 2, (lua_Integer)last + 1) - 1, 0);
    return 1;
}

/* run:continue_from(other) makes it leave alone the subgraph nodes that the other run has made. */
static int continue_from(lua_State *L) {
    sgl_check_run(L, 1)->run->number = sgl_check_run(L, 2)->run->number;
    return 0;
}

/* run:next_graph() gives the one that run:find would work on, or nothing. */
static int next_graph(lua_State *L) {
    sg_run *run = sgl_check_run(L, 1)->run;
    uint32_t scope = sg_run_next_scope(run);
    if (scope == SG_NONE) return 0;
    sgl_push_scope_graph(L, 1, last_stage(run), scope);
    return 1;
}

/* run:put_first(node, position), in a filter; see sg_plan_put_first. */
static int put_first(lua_State *L) {
    const sg_run *run = sgl_check_run(L, 1)->run;
    sg_plan *plan = sg_run_scope(run, last_stage(run), run->next_scope)->plan;
    uint32_t position = (uint32_t)luaL_checkinteger(L, 3) - 1;
    if (!sg_plan_put_first(plan, sgl_check_node(L, 2)->id, position)) sgl_out_of_memory(L);
    return 0;
}

static int end_strategy(lua_State *L) {
    sg_error err;
    if (sg_run_end(sgl_check_run(L, 1)->run, &err) != SG_OK) sgl_raise(L, &err);
    return 0;
}

/* run:subgraphs(only_saved) lists the accepted ones, perhaps without those that a pass removed. */
static int subgraphs(lua_State *L) {
    const sg_run *run = sgl_check_run(L, 1)->run;
    bool only_saved = lua_toboolean(L, 2);
    lua_Integer count = 0;
    lua_newtable(L);
    for (uint32_t stage = 0; stage < run->stages.count; stage++) {
        for (uint32_t scope = 0; scope < run->stages.items[stage].scopes.count; scope++) {
            const sg_plan *plan = sg_run_scope(run, stage, scope)->plan;
            for (uint32_t region = 0; plan && region < plan->regions.count; region++) {
                if (!plan->regions.items[region].accepted) continue;
                sg_trace member = {stage, scope, sg_lists_at(&plan->members, region, 0)};
                if (only_saved && sg_trace_remover(run, member)) continue;
                sgl_push_subgraph(L, 1, stage, scope, region);
                lua_rawseti(L, -2, ++count);
            }
        }
    }
    return 1;
}

/* run:call_count() counts the accepted subgraphs that are saved as nodes: all of them, and then
 * those with the format's own operator. */
static int call_count(lua_State *L) {
    const sg_run *run = sgl_check_run(L, 1)->run;
    const sg_pool *pool = sg_run_last(run)->graph->pool;
    lua_Integer count = 0, own = 0;
    for (uint32_t stage = 0; stage < run->stages.count; stage++) {
        const sg_plan_common *common = run->stages.items[stage].common;
        if (!common || common->is_flat) continue;
        count += common->accepted;
        if (sg_text_is(sg_pool_op_bare_name(pool, common->op), pool->format->subgraph_op))
            own += common->accepted;
    }
    lua_pushinteger(L, count);
    lua_pushinteger(L, own);
    return 2;
}

/* run:has_made(node) */
static int has_made(lua_State *L) {
    uint32_t run = sgl_check_run(L, 1)->run->number;
    const sgl_handle *node = sgl_check_node(L, 2);
    lua_pushboolean(L, sg_node_extras(node->owner->editor.graph, node->id)->made_by == run);
    return 1;
}

/* run:replaced_labels() gives how many labels of another program saving the latest graph would
 * replace, and the name and the label of the first such node. */
static int replaced_labels(lua_State *L) {
    sg_replaced_labels found =
        sg_graph_replaced_labels(sg_run_last(sgl_check_run(L, 1)->run)->graph);
    lua_pushinteger(L, found.count);
    sgl_push_text(L, found.first_node);
    sgl_push_text(L, found.first_value);
    return 3;
}

static int report(lua_State *L) {
    const sg_run *run = sgl_check_run(L, 1)->run;
    sg_sink *sink = sgl_new_buffer(L);
    sg_report_write(run, sink);
    sgl_push_buffer(L, sink);
    return 1;
}

static void push_tally_row(lua_State *L, const sg_run *run, sg_tally_row row) {
    lua_createtable(L, 0, 4);
    sgl_set_text(L, "op", sg_pool_op_name(sg_run_last(run)->graph->pool, row.op));
    sgl_set_text(L, "reason", sg_text_of(sg_reason_name(row.refusal.reason)));
    sgl_set_text(L, "detail", row.refusal.detail);
    sgl_set_count(L, "count", row.count);
}

static int tally(lua_State *L) {
    sgl_run *object = sgl_check_run(L, 1);
    free(object->tally.left_out.items);
    object->tally = (sg_tally){0};
    if (!sg_run_tally(object->run, &object->tally)) sgl_out_of_memory(L);
    lua_createtable(L, 0, 4);
    sgl_set_count(L, "operators", object->tally.operators);
    sgl_set_count(L, "taken", object->tally.taken);
    sgl_set_count(L, "added", object->tally.added);
    sgl_set_count(L, "removed", object->tally.removed);
    lua_createtable(L, (int)object->tally.left_out.count, 0);
    for (uint32_t i = 0; i < object->tally.left_out.count; i++) {
        push_tally_row(L, object->run, object->tally.left_out.items[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -2, "left_out");
    return 1;
}

static int collect(lua_State *L) {
    sgl_run *object = luaL_checkudata(L, 1, SGL_RUN);
    sg_run_free(object->run);
    free(object->tally.left_out.items);
    sg_path_finder_release(&object->finder);
    sg_lists_release(&object->neighbours[SG_BACKWARD]);
    sg_lists_release(&object->neighbours[SG_FORWARD]);
    *object = (sgl_run){0};
    return 0;
}

static const luaL_Reg metamethods[] = {{"__gc", collect}, {0}};

static const luaL_Reg methods[] = {
    {"begin_strategy", sgl_run_begin},
    {"next_graph", next_graph},
    {"find", sgl_run_find},
    {"put_first", put_first},
    {"review", sgl_run_review},
    {"end_strategy", end_strategy},
    {"begin_pass", sgl_run_begin_pass},
    {"end_pass", sgl_run_end_pass},
    {"changed_nodes", sgl_run_changed_nodes},
    {"expand", sgl_run_expand},
    {"graph", stage_graph},
    {"continue_from", continue_from},
    {"close", collect},
    {"subgraphs", subgraphs},
    {"call_count", call_count},
    {"has_made", has_made},
    {"replaced_labels", replaced_labels},
    {"report", report},
    {"tally", tally},
    {0},
};

static const luaL_Reg functions[] = {{"new_run", new_run}, {0}};

const sgl_type sgl_run_type = {.name = SGL_RUN,
                               .metamethods = metamethods,
                               .methods = methods,
                               .functions = functions,
                               .more_methods = sgl_history_methods};
