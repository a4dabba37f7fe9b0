/* sg.Subgraph: a region of one stage of a run. */
#include "binding.h"
#include "plan/body.h"

#define SGL_SUBGRAPH "sg.Subgraph"

/* Its user value is the run, which owns the plan. */
typedef struct {
    sg_plan *plan;
    uint32_t stage, region;
} subgraph;

void sgl_push_subgraph(lua_State *L, int run_index, uint32_t stage, uint32_t scope,
                       uint32_t region) {
    sg_plan *plan = sg_run_scope(sgl_check_run(L, run_index)->run, stage, scope)->plan;
    const void *key = &plan->regions.items[region];
    lua_getiuservalue(L, run_index, SGL_RUN_SUBGRAPHS);
    if (lua_rawgetp(L, -1, key) == LUA_TNIL) {
        lua_pop(L, 1);
        subgraph *object = sgl_new_object(L, SGL_SUBGRAPH, sizeof *object, 1);
        *object = (subgraph){plan, stage, region};
        lua_pushvalue(L, run_index);
        lua_setiuservalue(L, -2, 1);
        lua_pushvalue(L, -1);
        lua_rawsetp(L, -3, key);
    }
    lua_remove(L, -2);
}

/* Leaves the graph that it was found in on top of the stack. */
static subgraph check_subgraph(lua_State *L) {
    const subgraph *object = luaL_checkudata(L, 1, SGL_SUBGRAPH);
    lua_getiuservalue(L, 1, 1);
    sgl_check_run(L, -1);
    sgl_push_scope_graph(L, -1, object->stage, object->plan->scope);
    return *object;
}

static sg_text name_of(subgraph s) {
    return sg_graph_string(s.plan->graph, s.plan->regions.items[s.region].name);
}

static int get_id(lua_State *L) {
    subgraph s = check_subgraph(L);
    lua_pushinteger(L, s.plan->first_id + s.region);
    return 1;
}

static int get_name(lua_State *L) {
    sgl_push_text(L, name_of(check_subgraph(L)));
    return 1;
}

static int get_strategy(lua_State *L) {
    subgraph s = check_subgraph(L);
    sgl_push_text(L, sg_strings_get(&s.plan->common->words, s.plan->common->strategy));
    return 1;
}

static int get_cost(lua_State *L) {
    subgraph s = check_subgraph(L);
    lua_pushnumber(L, s.plan->regions.items[s.region].cost);
    int is_whole = 0;
    lua_Integer whole = lua_tointegerx(L, -1, &is_whole);
    if (is_whole) lua_pushinteger(L, whole);
    return 1;
}

static int get_nodes(lua_State *L) {
    subgraph s = check_subgraph(L);
    const sg_lists *members = &s.plan->members;
    sgl_push_list(L, -1, sgl_push_node, members->ids.items, sg_lists_span(members, s.region));
    return 1;
}

static int get_inputs(lua_State *L) {
    subgraph s = check_subgraph(L);
    sg_span inputs = s.plan->regions.items[s.region].inputs;
    lua_createtable(L, (int)inputs.count, 0);
    for (uint32_t i = 0; i < inputs.count; i++) {
        sgl_push_value(L, -2, s.plan->inputs.items[inputs.first + i].value);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

static int get_outputs(lua_State *L) {
    subgraph s = check_subgraph(L);
    const sg_lists *outputs = &s.plan->outputs;
    sgl_push_list(L, -1, sgl_push_value, outputs->ids.items, sg_lists_span(outputs, s.region));
    return 1;
}

/* core.body_of(subgraph) gives it as a graph of its own, with nothing stated of its inputs. */
static int body_of(lua_State *L) {
    subgraph s = check_subgraph(L);
    sgl_new_graph(L, -1);
    sgl_adopt_graph(L, sg_plan_lone_body(s.plan, s.region));
    return 1;
}

/* core.description_of(subgraph) gives what run:begin_strategy got. */
static int description_of(lua_State *L) {
    subgraph s = check_subgraph(L);
    lua_getiuservalue(L, -2, SGL_RUN_DESCRIPTIONS);
    lua_rawgeti(L, -1, s.stage);
    return 1;
}

static void put_id(sg_sink *sink, uint32_t id) {
    sg_sink_put(sink, (sg_text){(const char *)&id, sizeof id});
}

static void put_member(sg_sink *sink, subgraph s, uint32_t node) {
    const sg_graph *graph = s.plan->graph;
    const sg_node *record = sg_graph_node(graph, node);
    sg_span members = sg_lists_span(&s.plan->members, s.region);
    put_id(sink, record->op);
    for (uint32_t i = 0; i < record->inputs.count; i++) {
        uint32_t value = sg_node_input(graph, node, i).value;
        uint32_t input = s.plan->input_of_edge[record->inputs.first + i];
        put_id(sink, input);
        if (input != SG_NONE || value == SG_NONE) continue;
        put_id(sink, sg_ids_search(&s.plan->members.ids.items[members.first], members.count,
                                   sg_value_node(graph, value)));
        put_id(sink, sg_value_index(graph, value));
    }
    sg_attrs attrs = sg_node_attrs(graph, node);
    for (uint32_t i = 0; i < attrs.count; i++) {
        if (sg_text_starts_with(sg_graph_string(graph, attrs.items[i].key), "__")) continue;
        put_id(sink, attrs.items[i].key);
        put_id(sink, attrs.items[i].value);
    }
    /* Bodies are not compared, so a node that has any is like no other. */
    put_id(sink, sg_node_extras(graph, node)->bodies.count ? node : SG_NONE);
}

/* core.signature(subgraph) gives bytes that are equal for equal operators, attributes and wiring.
 */
static int signature(lua_State *L) {
    subgraph s = check_subgraph(L);
    sg_sink *sink = sgl_new_buffer(L);
    SG_FOR_EACH(node, &s.plan->members, s.region) put_member(sink, s, node);
    sgl_push_buffer(L, sink);
    return 1;
}

static int describe(lua_State *L) {
    lua_pushfstring(L, "subgraph '%s'", name_of(check_subgraph(L)).bytes);
    return 1;
}

static sg_plan *check_under_review(lua_State *L) {
    subgraph s = check_subgraph(L);
    if (s.plan->under_review != s.region) {
        lua_pushliteral(L, "a subgraph can be changed only in its own review");
        lua_error(L);
    }
    return s.plan;
}

/* core.rename_subgraph(subgraph, name) */
static int rename_subgraph(lua_State *L) {
    sg_text name = sgl_check_text(L, 2);
    sg_error err;
    if (sg_plan_rename(check_under_review(L), name, &err) != SG_OK) sgl_raise(L, &err);
    return 0;
}

/* core.add_subgraph_attr(subgraph, key, value) gives the type that the operator declares for it. */
static int add_subgraph_attr(lua_State *L) {
    sg_text key = sgl_check_text(L, 2), value = sgl_check_text(L, 3);
    sg_error err;
    sg_plan *plan = check_under_review(L);
    if (sg_plan_add_attr(plan, key, value, &err) != SG_OK) sgl_raise(L, &err);
    const sg_param *param = plan->common->holder ? sg_op_param(plan->common->holder, key, 0) : NULL;
    lua_pushstring(L, param ? param->type : NULL);
    return 1;
}

static sg_scope *scope_of(lua_State *L, subgraph s) {
    lua_getiuservalue(L, 1, 1);
    return sg_run_scope(sgl_check_run(L, -1)->run, s.stage, s.plan->scope);
}

static int get_not_compiled(lua_State *L) {
    subgraph s = check_subgraph(L);
    const sg_text *reasons = scope_of(L, s)->not_compiled;
    if (reasons && reasons[s.region].bytes)
        sgl_push_text(L, reasons[s.region]);
    else
        lua_pushnil(L);
    return 1;
}

/* core.note_not_compiled(subgraph, reason) */
static int note_not_compiled(lua_State *L) {
    sg_text reason = sgl_check_text(L, 2);
    subgraph s = check_subgraph(L);
    sg_scope *scope = scope_of(L, s);
    if (!scope->not_compiled) scope->not_compiled = calloc(s.plan->regions.count, sizeof(sg_text));
    uint32_t id = sg_strings_intern(&s.plan->graph->pool->strings, reason);
    if (!scope->not_compiled || id == SG_NONE) sgl_out_of_memory(L);
    scope->not_compiled[s.region] = sg_graph_string(s.plan->graph, id);
    return 0;
}

static const luaL_Reg metamethods[] = {{"__tostring", describe}, {0}};

static const luaL_Reg getters[] = {
    {"id", get_id},
    {"name", get_name},
    {"strategy", get_strategy},
    {"cost", get_cost},
    {"nodes", get_nodes},
    {"inputs", get_inputs},
    {"outputs", get_outputs},
    {"not_compiled", get_not_compiled},
    {0},
};

static const luaL_Reg functions[] = {{"body_of", body_of},
                                     {"description_of", description_of},
                                     {"signature", signature},
                                     {"rename_subgraph", rename_subgraph},
                                     {"add_subgraph_attr", add_subgraph_attr},
                                     {"note_not_compiled", note_not_compiled},
                                     {0}};

const sgl_type sgl_subgraph_type = {
    .name = SGL_SUBGRAPH, .metamethods = metamethods, .getters = getters, .functions = functions};
