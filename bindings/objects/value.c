/* sg.Value */
#include "binding.h"

typedef struct {
    sg_editor *editor;
    const sg_graph *graph;
    uint32_t id;
} value_view;

static value_view check_value(lua_State *L) {
    const sgl_handle *handle = sgl_check_value(L, 1);
    return (value_view){&handle->owner->editor, handle->owner->editor.graph, handle->id};
}

static sg_value_uses uses_of(lua_State *L, value_view value) {
    const sg_uses *uses = sg_editor_uses(value.editor);
    if (!uses) sgl_out_of_memory(L);
    return uses->values.items[value.id];
}

static int get_name(lua_State *L) {
    value_view value = check_value(L);
    uint32_t name = sg_value_name(value.graph, value.id);
    if (name == SG_NONE) sgl_out_of_memory(L);
    sgl_push_text(L, sg_graph_string(value.graph, name));
    return 1;
}

static int get_node(lua_State *L) {
    value_view value = check_value(L);
    lua_getiuservalue(L, 1, 1);
    sgl_push_node(L, -1, sg_value_node(value.graph, value.id));
    return 1;
}

static int get_index(lua_State *L) {
    value_view value = check_value(L);
    lua_pushinteger(L, (lua_Integer)sg_value_index(value.graph, value.id) + 1);
    return 1;
}

static int get_consumers(lua_State *L) {
    value_view value = check_value(L);
    sg_value_uses uses = uses_of(L, value);
    lua_getiuservalue(L, 1, 1);
    lua_createtable(L, (int)uses.readers, 0);
    sg_readers readers = sg_readers_of(&value.editor->uses, value.id);
    for (uint32_t node, count = 0; (node = sg_next_reader(&readers)) != SG_NONE;) {
        lua_createtable(L, 0, 2);
        sgl_push_node(L, -3, node);
        lua_setfield(L, -2, "node");
        sgl_set_count(L, "position",
                      readers.edge - sg_graph_node(value.graph, node)->inputs.first + 1);
        lua_rawseti(L, -2, ++count);
    }
    return 1;
}

static int get_consumer_count(lua_State *L) {
    lua_pushinteger(L, uses_of(L, check_value(L)).readers);
    return 1;
}

static int get_is_output(lua_State *L) {
    lua_pushboolean(L, uses_of(L, check_value(L)).is_output);
    return 1;
}

static int get_is_aux(lua_State *L) {
    value_view value = check_value(L);
    lua_pushboolean(
        L, sg_node_is_variable(value.graph, sg_value_node(value.graph, value.id)) &&
               (uses_of(L, value).writers || sg_value_stated(value.graph, value.id).is_aux));
    return 1;
}

static int describe(lua_State *L) {
    if (!sgl_handle_is_live(sgl_check_handle(L, 1, true), true)) {
        lua_pushliteral(L, "removed value");
        return 1;
    }
    get_name(L);
    lua_pushfstring(L, "value '%s'", lua_tostring(L, -1));
    return 1;
}

/* core.value_graph(value) gives its graph, or nothing if it was removed. */
static int value_graph(lua_State *L) {
    if (!sgl_handle_is_live(sgl_check_handle(L, 1, true), true)) return 0;
    lua_getiuservalue(L, 1, 1);
    return 1;
}

/* core.only_reader(node) gives the node that has the one use of any of its outputs, and at which
 * position; or else false. */
static int only_reader(lua_State *L) {
    const sgl_handle *node = sgl_check_node(L, 1);
    value_view value = {&node->owner->editor, node->owner->editor.graph, 0};
    sg_span outputs = sg_graph_node(value.graph, node->id)->outputs;
    uint32_t count = 0, edge = SG_NONE;
    for (value.id = outputs.first; value.id < outputs.first + outputs.count; value.id++) {
        sg_value_uses uses = uses_of(L, value);
        count += uses.readers + uses.is_output;
        if (uses.readers) edge = uses.first_reader;
    }
    lua_pushboolean(L, false);
    if (count != 1 || edge == SG_NONE) return 1;
    uint32_t reader = value.editor->uses.edges.items[edge].node;
    lua_getiuservalue(L, 1, 1);
    sgl_push_node(L, -1, reader);
    lua_pushinteger(L, (lua_Integer)(edge - sg_graph_node(value.graph, reader)->inputs.first) + 1);
    return 2;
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
    {"shape", sgl_value_shape},
    {"certain_shape", sgl_value_certain_shape},
    {"elements", sgl_value_elements},
    {"dtype", sgl_value_dtype},
    {"bytes", sgl_value_bytes},
    {"is_constant", sgl_value_is_constant},
    {0},
};

static const luaL_Reg functions[] = {
    {"value_graph", value_graph}, {"only_reader", only_reader}, {0}};

const sgl_type sgl_value_type = {
    .name = SGL_VALUE, .metamethods = metamethods, .getters = getters, .functions = functions};
