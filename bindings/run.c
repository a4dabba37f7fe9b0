/* sg.Run, which scripts/sgengine/partition.lua drives a stage at a time. Users never see one. */
#include "binding.h"
#include "formats/report.h"

sgl_run *sgl_check_run(lua_State *L, int index) {
    sgl_run *object = luaL_checkudata(L, index, SGL_RUN);
    if (!object->run) luaL_error(L, "the result has been collected");
    return object;
}

/* core.new_run(graph, name) */
static int new_run(lua_State *L) {
    const sgl_graph *graph = sgl_check_graph(L, 1);
    sg_text name = sgl_check_text(L, 2);
    sgl_run *object = sgl_new_object(L, SGL_RUN, sizeof *object, SGL_RUN_SUBGRAPHS);
    lua_pushvalue(L, 1);
    lua_setiuservalue(L, -2, SGL_RUN_GRAPH);
    lua_newtable(L);
    lua_setiuservalue(L, -2, SGL_RUN_SUBGRAPHS);
    object->run = sg_run_new(graph->registry, graph->graph, name);
    if (!object->run) sgl_out_of_memory(L);
    return 1;
}

static int latest_graph(lua_State *L) {
    const sg_run *run = sgl_check_run(L, 1)->run;
    lua_getiuservalue(L, 1, SGL_RUN_GRAPH);
    sgl_push_graph(L, -1, run->latest);
    return 1;
}

static int subgraphs(lua_State *L) {
    const sg_run *run = sgl_check_run(L, 1)->run;
    lua_Integer count = 0;
    lua_newtable(L);
    for (uint32_t stage = 0; stage < run->stages.count; stage++) {
        const sg_plan *plan = run->stages.items[stage].plan;
        for (uint32_t region = 0; region < plan->regions.count; region++) {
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

static void set_text(lua_State *L, const char *key, sg_text text) {
    sgl_push_text(L, text);
    lua_setfield(L, -2, key);
}

static void set_count(lua_State *L, const char *key, uint32_t count) {
    lua_pushinteger(L, count);
    lua_setfield(L, -2, key);
}

static void push_tally_row(lua_State *L, const sg_run *run, sg_tally_row row) {
    const sg_strings *words = &run->stages.items[row.stage].plan->words;
    lua_createtable(L, 0, 4);
    set_text(L, "op", sg_pool_op_name(run->original->pool, row.op));
    set_text(L, "reason", sg_text_of(sg_reason_name((sg_reason)row.reason)));
    set_text(L, "detail", sg_strings_get(words, row.detail));
    set_count(L, "count", row.count);
}

static int tally(lua_State *L) {
    sgl_run *object = sgl_check_run(L, 1);
    luaL_argcheck(L, object->run->stages.count, 1, "no strategy has run");
    free(object->tally.left_out.items);
    object->tally = (sg_tally){0};
    if (!sg_run_tally(object->run, &object->tally)) sgl_out_of_memory(L);
    lua_createtable(L, 0, 4);
    set_count(L, "operators", object->tally.operators);
    set_count(L, "taken", object->tally.taken);
    set_count(L, "subgraphs", object->tally.subgraphs);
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
    {"graph", latest_graph},
    {"subgraphs", subgraphs},
    {"report", report},
    {"tally", tally},
    {0},
};

static const luaL_Reg functions[] = {{"new_run", new_run}, {0}};

const sgl_type sgl_run_type = {
    .name = SGL_RUN, .metamethods = metamethods, .methods = methods, .functions = functions};
