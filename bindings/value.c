/* sg.Value */
#include "binding.h"

#define SGL_VALUE "sg.Value"

void sgl_push_value(lua_State *L, int graph_index, uint32_t id) {
    if (id == SG_NONE)
        lua_pushboolean(L, false);
    else
        sgl_push_handle(L, graph_index, SGL_GRAPH_VALUES, SGL_VALUE, id);
}

static const sgl_handle *check_value(lua_State *L) { return sgl_check_handle(L, 1, SGL_VALUE); }

static const sg_uses *uses_of(lua_State *L, sgl_graph *owner) {
    if (!owner->uses) owner->uses = sg_uses_new(owner->graph);
    if (!owner->uses) sgl_out_of_memory(L);
    return owner->uses;
}

static int get_name(lua_State *L) {
    const sgl_handle *value = check_value(L);
    uint32_t name = sg_value_name(value->owner->graph, value->id);
    if (name == SG_NONE) sgl_out_of_memory(L);
    sgl_push_text(L, sg_graph_string(value->owner->graph, name));
    return 1;
}

static int get_node(lua_State *L) {
    const sgl_handle *value = check_value(L);
    lua_getiuservalue(L, 1, 1);
    sgl_push_node(L, -1, sg_value_node(value->owner->graph, value->id));
    return 1;
}

static int get_index(lua_State *L) {
    const sgl_handle *value = check_value(L);
    lua_pushinteger(L, (lua_Integer)sg_value_index(value->owner->graph, value->id) + 1);
    return 1;
}

static void push_consumer(lua_State *L, int graph_index, uint32_t edge) {
    const sgl_graph *owner = lua_touserdata(L, graph_index);
    uint32_t node = owner->uses->owners[edge];
    lua_createtable(L, 0, 2);
    sgl_push_node(L, graph_index, node);
    lua_setfield(L, -2, "node");
    lua_pushinteger(L, (lua_Integer)edge - sg_graph_node(owner->graph, node)->inputs.first + 1);
    lua_setfield(L, -2, "position");
}

static int get_consumers(lua_State *L) {
    const sgl_handle *value = check_value(L);
    const sg_lists *readers = &uses_of(L, value->owner)->readers;
    lua_getiuservalue(L, 1, 1);
    sgl_push_list(L, -1, push_consumer, readers->ids.items, sg_lists_span(readers, value->id));
    return 1;
}

static int get_consumer_count(lua_State *L) {
    const sgl_handle *value = check_value(L);
    lua_pushinteger(L, sg_lists_span(&uses_of(L, value->owner)->readers, value->id).count);
    return 1;
}

static int get_is_output(lua_State *L) {
    const sgl_handle *value = check_value(L);
    lua_pushboolean(L, uses_of(L, value->owner)->flags[value->id] & SG_USE_OUTPUT);
    return 1;
}

static int get_is_aux(lua_State *L) {
    const sgl_handle *value = check_value(L);
    const sg_graph *graph = value->owner->graph;
    lua_pushboolean(L, sg_node_is_variable(graph, sg_value_node(graph, value->id)) &&
                           (uses_of(L, value->owner)->flags[value->id] & SG_USE_WRITTEN));
    return 1;
}

static int describe(lua_State *L) {
    get_name(L);
    lua_pushfstring(L, "value '%s'", lua_tostring(L, -1));
    return 1;
}

static const luaL_Reg metamethods[] = {{"__tostring", describe}, {0}};

static const luaL_Reg getters[] = {
    {"name", get_name},
    {"node", get_node},
    {"index", get_index},
    {"consumers", get_consumers},
    {"consumer_count", get_consumer_count},
    {"is_output", get_is_output},
    {"is_aux", get_is_aux},
    {0},
};

const sgl_type sgl_value_type = {.name = SGL_VALUE, .metamethods = metamethods, .getters = getters};
