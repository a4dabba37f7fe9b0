/* Adds up the lists of measure.c by what a run has made of each node. Each function is given the
 * run, and a function of a graph and its step that gives an sg.core.Measures. */
#include "binding.h"

enum { RUN = 1, MEASURE };

/* Pushes that field of the graph's measures. */
static void push_measure(lua_State *L, uint32_t stage, uint32_t scope, const char *field) {
    lua_pushvalue(L, MEASURE);
    sgl_push_scope_graph(L, RUN, stage, scope);
    lua_pushinteger(L, (lua_Integer)stage + 1);
    lua_call(L, 2, 1);
    lua_getfield(L, -1, field);
    lua_remove(L, -2);
}

static double entry_of(lua_State *L, int list, uint32_t id) {
    double number =
        lua_rawgeti(L, list, (lua_Integer)id + 1) == LUA_TNUMBER ? lua_tonumber(L, -1) : NAN;
    lua_pop(L, 1);
    return number;
}

typedef struct {
    double flops, taken;
    uint32_t unknown;
    sg_trace first_unknown, listed; /* The second is the graph whose list is on top of the stack. */
    double *left;                   /* By operator. */
} work;

/* A node is measured as the first strategy saw it, where no subgraph node is in inference's way. */
static void add_node(lua_State *L, const sg_run *run, sg_trace at, work *w) {
    while (!run->stages.items[at.stage].common && sg_trace_advance(run, &at)) continue;
    sg_trace end = sg_trace_end(run, at);
    bool is_taken = sg_trace_is_taken(run, &end);
    if (is_taken ? sg_trace_remover(run, end) != NULL : end.stage + 1 < run->stages.count) return;
    /* The nodes of its bodies count in its place. */
    if (sg_scopes_find_child(&run->stages.items[at.stage].scopes, at.scope, at.node, 0) != SG_NONE)
        return;
    if (at.stage != w->listed.stage || at.scope != w->listed.scope) {
        push_measure(L, at.stage, at.scope, "shares");
        lua_replace(L, -2);
        w->listed = at;
    }
    double flops = entry_of(L, -1, at.node);
    if (isnan(flops)) {
        if (!w->unknown++) w->first_unknown = at;
        return;
    }
    w->flops += flops;
    *(is_taken ? &w->taken : &w->left[sg_trace_node(run, at)->op]) += flops;
}

/* core.work(run, measure) gives an sg.core.Work. */
static int run_work(lua_State *L) {
    const sg_run *run = sgl_check_run(L, RUN)->run;
    const sg_pool *pool = sg_run_last(run)->graph->pool;
    uint32_t op_count = pool->ops.texts.count;
    work w = {.listed.stage = SG_NONE, .left = sgl_new_array(L, op_count, sizeof *w.left)};
    lua_pushnil(L);
    for (sg_trace cursor = {0}, start; sg_trace_start(run, &cursor, &start);)
        add_node(L, run, start, &w);
    lua_newtable(L);
    sgl_set_number(L, "flops", w.flops);
    sgl_set_number(L, "taken", w.taken);
    sgl_set_count(L, "unknown", w.unknown);
    lua_newtable(L);
    for (uint32_t op = 0; op < op_count; op++)
        if (w.left[op] > 0) sgl_set_number(L, sg_pool_op_name(pool, op).bytes, w.left[op]);
    lua_setfield(L, -2, "left");
    if (!w.unknown) return 1;
    sgl_push_scope_graph(L, RUN, w.first_unknown.stage, w.first_unknown.scope);
    sgl_push_node(L, -1, w.first_unknown.node);
    lua_setfield(L, -3, "first_unknown");
    lua_pop(L, 1);
    return 1;
}

/* The lists of one graph, by their slots. */
typedef struct {
    int flops, bytes, is_constant;
    uint32_t *counted_in; /* For each value, the last region that has counted it. */
} lists;

static bool is_constant(lua_State *L, lists from, uint32_t value) {
    lua_rawgeti(L, from.is_constant, (lua_Integer)value + 1);
    bool flag = lua_toboolean(L, -1);
    lua_pop(L, 1);
    return flag;
}

static sg_region_measures measure_region(lua_State *L, const sg_plan *plan, uint32_t region,
                                         lists from) {
    sg_region_measures sums = {0};
    SG_FOR_EACH(id, &plan->members, region) {
        const sg_node *member = sg_graph_node(plan->graph, id);
        sums.flops += entry_of(L, from.flops, id);
        if (!member->inputs.count && member->outputs.count &&
            is_constant(L, from, member->outputs.first))
            sums.weight_bytes += entry_of(L, from.bytes, member->outputs.first);
    }
    sg_span inputs = plan->regions.items[region].inputs;
    for (uint32_t i = 0; i < inputs.count; i++) {
        uint32_t id = plan->inputs.items[inputs.first + i].value;
        if (from.counted_in[id] != region)
            *(is_constant(L, from, id) ? &sums.weight_bytes : &sums.input_bytes) +=
                entry_of(L, from.bytes, id);
        from.counted_in[id] = region;
    }
    SG_FOR_EACH(id, &plan->outputs, region) sums.output_bytes += entry_of(L, from.bytes, id);
    return sums;
}

static void measure_plan(lua_State *L, uint32_t stage, sg_plan *plan) {
    lua_settop(L, MEASURE);
    push_measure(L, stage, plan->scope, "flops");
    push_measure(L, stage, plan->scope, "bytes");
    push_measure(L, stage, plan->scope, "is_constant");
    size_t size = plan->graph->values.count * sizeof(uint32_t);
    lists from = {MEASURE + 1, MEASURE + 2, MEASURE + 3, lua_newuserdatauv(L, size, 0)};
    memset(from.counted_in, 0xff, size);
    if (!plan->measures) plan->measures = SG_ALLOCATE(sg_region_measures, plan->regions.count);
    if (!plan->measures) sgl_out_of_memory(L);
    for (uint32_t region = 0; region < plan->regions.count; region++)
        plan->measures[region] = measure_region(L, plan, region, from);
}

/* core.measure_subgraphs(run, measure), for the report. */
static int measure_subgraphs(lua_State *L) {
    const sg_run *run = sgl_check_run(L, RUN)->run;
    for (uint32_t stage = 0; stage < run->stages.count; stage++) {
        for (uint32_t scope = 0; scope < run->stages.items[stage].scopes.count; scope++) {
            sg_plan *plan = sg_run_scope(run, stage, scope)->plan;
            if (plan && plan->regions.count) measure_plan(L, stage, plan);
        }
    }
    return 0;
}

/* core.add_to_report(run, text) gives it further members, as JSON with a comma after each. */
static int add_to_report(lua_State *L) {
    sg_run *run = sgl_check_run(L, RUN)->run;
    sg_strings *strings = &sg_run_last(run)->graph->pool->strings;
    uint32_t id = sg_strings_intern(strings, sgl_check_text(L, 2));
    if (id == SG_NONE) sgl_out_of_memory(L);
    run->report_members = sg_strings_get(strings, id);
    return 0;
}

const luaL_Reg sgl_work_functions[] = {{"work", run_work},
                                       {"measure_subgraphs", measure_subgraphs},
                                       {"add_to_report", add_to_report},
                                       {0}};
