/* sg.Run, which scripts/sgengine/partition.lua drives a stage at a time. Users never see one. */
#include "binding.h"
#include "formats/report.h"

sgl_run *sgl_check_run(lua_State *L, int index) {
    sgl_run *object = luaL_checkudata(L, index, SGL_RUN);
    if (!object->run) luaL_error(L, "the result has been collected");
    return object;
}

void sgl_push_stage_graph(lua_State *L, int run_index, uint32_t stage) {
    sg_graph *graph = sg_run_graph(sgl_check_run(L, run_index)->run, stage);
    lua_getiuservalue(L, run_index, SGL_RUN_GRAPHS);
    /* An object that has been edited since no longer stands for this graph. */
    if (lua_rawgeti(L, -1, stage) == LUA_TNIL || sgl_check_graph(L, -1)->editor.graph != graph) {
        lua_pop(L, 1);
        lua_rawgeti(L, -1, 0);
        sgl_new_graph(L, -1);
        sgl_adopt_graph(L, sg_graph_share(graph));
        lua_remove(L, -2);
        lua_pushvalue(L, -1);
        lua_rawseti(L, -3, stage);
    }
    lua_remove(L, -2);
}

/* Makes the edited graph in slot 1 a proper one. Its handles follow, so that a caller finds its own
 * nodes in the result; only a pass's graph, which must keep its ids, is replaced with a copy. */
static void finish_edits(lua_State *L) {
    sgl_graph *object = sgl_check_graph(L, 1);
    const uint32_t *places;
    sg_graph *graph = sgl_push_finished(L, 1, false, &places);
    /* With no file, the report gives the positions that a saved one would have. */
    for (uint32_t node = 0; graph->pool->has_no_file && node < graph->nodes.count; node++)
        graph->nodes.items[node].file_id = node;
    if (object->is_in_pass) {
        lua_replace(L, 1);
        return;
    }
    sgl_renumber_handles(L, 1, graph, places);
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

    sgl_run *object = sgl_new_object(L, SGL_RUN, sizeof *object, SGL_RUN_SUBGRAPHS);
    lua_newtable(L);
    lua_pushvalue(L, 1);
    lua_rawseti(L, -2, 0);
    lua_setiuservalue(L, -2, SGL_RUN_GRAPHS);
    lua_newtable(L);
    lua_setiuservalue(L, -2, SGL_RUN_SUBGRAPHS);
    object->run = sg_run_new(editor->registry, editor->graph, name);
    if (!object->run) sgl_out_of_memory(L);
    return 1;
}

static int latest_graph(lua_State *L) {
    sgl_push_stage_graph(L, 1, sgl_check_run(L, 1)->run->stages.count);
    return 1;
}

/* run:begin_pass() gives a copy of the latest graph, for run:end_pass(graph, name). */
static int begin_pass(lua_State *L) {
    latest_graph(L);
    sgl_push_finished(L, lua_gettop(L), false, NULL);
    sgl_check_graph(L, -1)->is_in_pass = true;
    return 1;
}

static int end_pass(lua_State *L) {
    sg_run *run = sgl_check_run(L, 1)->run;
    sgl_graph *object = sgl_check_graph(L, 2);
    luaL_argcheck(L, object->is_in_pass, 2, "expected the graph of the pass");
    object->why_read_only = "the graph of a pass is read-only once the pass has ended";
    sg_error err;
    if (sg_run_pass(run, sgl_check_text(L, 3), &object->editor, &err)) sgl_raise(L, &err);
    return 0;
}

/* run:kept(position) tells whether a node of the graph of the last pass is in its result. */
static int kept(lua_State *L) {
    const sg_run *run = sgl_check_run(L, 1)->run;
    const sg_stage *stage = &run->stages.items[run->stages.count - 1];
    lua_pushboolean(L, stage->places[luaL_checkinteger(L, 2) - 1] != SG_NONE);
    return 1;
}

static int subgraphs(lua_State *L) {
    const sg_run *run = sgl_check_run(L, 1)->run;
    lua_Integer count = 0;
    lua_newtable(L);
    for (uint32_t stage = 0; stage < run->stages.count; stage++) {
        const sg_plan *plan = run->stages.items[stage].plan;
        for (uint32_t region = 0; plan && region < plan->regions.count; region++) {
            if (!plan->regions.items[region].accepted) continue;
            sgl_push_subgraph(L, 1, stage, region);
            lua_rawseti(L, -2, ++count);
        }
    }
    return 1;
}

static int report(lua_State *L) {
    const sg_run *run = sgl_check_run(L, 1)->run;
    sg_sink *sink = sgl_new_buffer(L);
    sg_report_write(run, sink);
    sgl_push_buffer(L, sink);
    return 1;
}

static void push_tally_row(lua_State *L, const sg_run *run, sg_tally_row row) {
    const sg_strings *words = &run->stages.items[row.stage].plan->words;
    lua_createtable(L, 0, 4);
    sgl_set_text(L, "op", sg_pool_op_name(run->latest->pool, row.op));
    sgl_set_text(L, "reason", sg_text_of(sg_reason_name((sg_reason)row.reason)));
    sgl_set_text(L, "detail", sg_strings_get(words, row.detail));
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
    sgl_set_count(L, "subgraphs", object->tally.subgraphs);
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
    *object = (sgl_run){0};
    return 0;
}

static const luaL_Reg metamethods[] = {{"__gc", collect}, {0}};

static const luaL_Reg methods[] = {
    {"strategy", sgl_run_strategy},
    {"begin_pass", begin_pass},
    {"end_pass", end_pass},
    {"kept", kept},
    {"graph", latest_graph},
    {"subgraphs", subgraphs},
    {"report", report},
    {"tally", tally},
    {0},
};

static const luaL_Reg functions[] = {{"new_run", new_run}, {0}};

const sgl_type sgl_run_type = {
    .name = SGL_RUN, .metamethods = metamethods, .methods = methods, .functions = functions};
