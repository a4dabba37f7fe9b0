/* The way to engine/cost/pipeline.h, for scripts/sgengine/strategy/run_pipeline.lua. */
#include "cost/choice.h"
#include "cost/pipeline.h"

enum { RUN = 1, PROBLEM, CHOICE };

/* A node that is not staged has no time. */
static sg_pipeline read_pipeline(lua_State *L, const sg_flow *flow) {
    sg_pipeline pipeline = {.flow = flow};
    lua_getfield(L, PROBLEM, "caps");
    lua_Integer count = luaL_len(L, -1);
    lua_pop(L, 1);
    luaL_argcheck(L, count >= 1 && count <= SG_MOST_STAGES, PROBLEM, "expected a few stages");
    pipeline.stage_count = (uint32_t)count;
    pipeline.caps = sgl_choice_read(L, CHOICE, PROBLEM, "caps", pipeline.stage_count);
    pipeline.memories = sgl_choice_read(L, CHOICE, PROBLEM, "memories", flow->node_count);
    pipeline.transfers = sgl_choice_read(L, CHOICE, PROBLEM, "transfers", flow->value_count);
    pipeline.weights = sgl_choice_read(L, CHOICE, PROBLEM, "weights", flow->value_count);
    const double *given = sgl_choice_read(L, CHOICE, PROBLEM, "times", flow->node_count);
    double *times = sgl_choice_allocate(L, CHOICE, flow->node_count, sizeof *times);
    bool *is_staged = sgl_choice_allocate(L, CHOICE, flow->node_count, sizeof *is_staged);
    for (uint32_t node = 0; node < flow->node_count; node++) {
        is_staged[node] = isfinite(given[node]);
        times[node] = is_staged[node] ? given[node] : 0;
    }
    pipeline.times = times;
    pipeline.is_staged = is_staged;
    return pipeline;
}

static void push_totals(lua_State *L, const sg_stage_total *totals, uint32_t count) {
    lua_createtable(L, (int)count, 0);
    for (uint32_t stage = 0; stage < count; stage++) {
        lua_createtable(L, 0, 3);
        sgl_set_number(L, "load", totals[stage].load);
        sgl_set_number(L, "memory", totals[stage].memory);
        sgl_set_count(L, "node_count", totals[stage].node_count);
        lua_rawseti(L, -2, (lua_Integer)stage + 1);
    }
}

/* core.choose_stages(run, problem) gives a choice, the totals of each stage, the lower bound, and
 * whether the split is within the caps. */
static int choose_stages(lua_State *L) {
    luaL_checktype(L, PROBLEM, LUA_TTABLE);
    lua_settop(L, PROBLEM);
    sgl_choice *choice = sgl_new_choice(L);
    sg_pipeline pipeline = read_pipeline(L, &choice->flow);
    sg_split found = {.stages = choice->labels};
    found.totals = sgl_choice_allocate(L, CHOICE, pipeline.stage_count, sizeof *found.totals);
    if (!sg_split_pipeline(&pipeline, &found)) sgl_out_of_memory(L);
    push_totals(L, found.totals, pipeline.stage_count);
    lua_pushnumber(L, found.lower_bound);
    lua_pushboolean(L, found.fits);
    return 4;
}

const luaL_Reg sgl_pipeline_functions[] = {{"choose_stages", choose_stages}, {0}};
