/* sg.Graph. Each graph has one object, and so has each of its nodes and values, which is made when
 * it is first asked for. The engine's user value maps graphs to their objects, weakly. */
#include "binding.h"
#include "formats/mxnet/mxnet.h"
#include "graph/inline.h"
#include "support/file.h"

/* A graph is empty only if a finalizer has kept it after it was collected. */
static void check_alive(lua_State *L, const sgl_graph *object) {
    if (!object->graph) luaL_error(L, "the graph has been collected");
}

sgl_graph *sgl_check_graph(lua_State *L, int index) {
    sgl_graph *object = luaL_checkudata(L, index, SGL_GRAPH);
    check_alive(L, object);
    return object;
}

/* Replaces the engine on top of the stack with a new object. */
static sgl_graph *new_graph_of_engine(lua_State *L) {
    const sg_registry *registry = lua_touserdata(L, -1);
    sgl_graph *object = sgl_new_object(L, SGL_GRAPH, sizeof *object, SGL_GRAPH_ASKED_OPS);
    object->registry = registry;
    lua_insert(L, -2);
    lua_setiuservalue(L, -2, SGL_GRAPH_ENGINE);
    for (int cache = SGL_GRAPH_NODES; cache <= SGL_GRAPH_ASKED_OPS; cache++) {
        lua_newtable(L);
        lua_setiuservalue(L, -2, cache);
    }
    return object;
}

sgl_graph *sgl_new_graph(lua_State *L, int sibling_index) {
    lua_getiuservalue(L, sibling_index, SGL_GRAPH_ENGINE);
    return new_graph_of_engine(L);
}

static void push_objects_by_graph(lua_State *L, int graph_index) {
    lua_getiuservalue(L, graph_index, SGL_GRAPH_ENGINE);
    lua_getiuservalue(L, -1, 1);
    lua_remove(L, -2);
}

void sgl_adopt_graph(lua_State *L, sg_graph *graph) {
    if (!graph) sgl_out_of_memory(L);
    sgl_graph *object = lua_touserdata(L, -1);
    object->graph = graph;
    push_objects_by_graph(L, -1);
    lua_pushvalue(L, -2);
    lua_rawsetp(L, -2, graph);
    lua_pop(L, 1);
    /* The collector sees only the small object. Unless it is told of the memory behind that, a loop
     * that loads graphs piles them up. A node costs about a quarter of a kilobyte. */
    int kilobytes = (int)(graph->nodes.count / 4);
    if (kilobytes && lua_gc(L, LUA_GCISRUNNING) == 1) lua_gc(L, LUA_GCSTEP, kilobytes);
}

void sgl_push_graph(lua_State *L, int sibling_index, sg_graph *graph) {
    sibling_index = lua_absindex(L, sibling_index);
    push_objects_by_graph(L, sibling_index);
    bool exists = lua_rawgetp(L, -1, graph) != LUA_TNIL;
    lua_remove(L, -2);
    if (exists) return;
    lua_pop(L, 1);
    sgl_new_graph(L, sibling_index);
    sgl_adopt_graph(L, sg_graph_share(graph));
}

void sgl_push_handle(lua_State *L, int graph_index, int cache, const char *type, uint32_t id) {
    graph_index = lua_absindex(L, graph_index);
    lua_getiuservalue(L, graph_index, cache);
    if (lua_rawgeti(L, -1, (lua_Integer)id + 1) == LUA_TNIL) {
        lua_pop(L, 1);
        sgl_handle *handle = sgl_new_object(L, type, sizeof *handle, 1);
        *handle = (sgl_handle){lua_touserdata(L, graph_index), id};
        lua_pushvalue(L, graph_index);
        lua_setiuservalue(L, -2, 1);
        lua_pushvalue(L, -1);
        lua_rawseti(L, -3, (lua_Integer)id + 1);
    }
    lua_remove(L, -2);
}

const sgl_handle *sgl_check_handle(lua_State *L, int index, const char *type) {
    const sgl_handle *handle = luaL_checkudata(L, index, type);
    check_alive(L, handle->owner);
    return handle;
}

static int get_format(lua_State *L) {
    lua_pushstring(L, sgl_check_graph(L, 1)->graph->pool->format->name);
    return 1;
}

static int get_nodes(lua_State *L) {
    const sg_graph *graph = sgl_check_graph(L, 1)->graph;
    sgl_push_list(L, 1, sgl_push_node, NULL, (sg_span){0, graph->nodes.count});
    return 1;
}

static int push_values(lua_State *L, const sg_ids *values) {
    sgl_push_list(L, 1, sgl_push_value, values->items, (sg_span){0, values->count});
    return 1;
}

static int get_inputs(lua_State *L) {
    return push_values(L, &sgl_check_graph(L, 1)->graph->inputs);
}

static int get_outputs(lua_State *L) {
    return push_values(L, &sgl_check_graph(L, 1)->graph->outputs);
}

static int size(lua_State *L) {
    lua_pushinteger(L, sgl_check_graph(L, 1)->graph->nodes.count);
    return 1;
}

static uint32_t find_by_name(const sg_graph *graph, sg_text text) {
    uint32_t name = sg_strings_find(&graph->pool->strings, text);
    for (uint32_t node = 0; name != SG_NONE && node < graph->nodes.count; node++)
        if (sg_graph_node(graph, node)->name == name) return node;
    return SG_NONE;
}

static int get_node(lua_State *L) {
    const sg_graph *graph = sgl_check_graph(L, 1)->graph;
    lua_Unsigned node = lua_type(L, 2) == LUA_TSTRING ? find_by_name(graph, sgl_to_text(L, 2))
                                                      : (lua_Unsigned)luaL_checkinteger(L, 2) - 1;
    if (node < graph->nodes.count)
        sgl_push_node(L, 1, (uint32_t)node);
    else
        lua_pushnil(L);
    return 1;
}

static int inline_subgraphs(lua_State *L) {
    const sg_graph *graph = sgl_check_graph(L, 1)->graph;
    sgl_new_graph(L, 1);
    sgl_adopt_graph(L, sg_graph_inline(graph));
    return 1;
}

static int to_string(lua_State *L) {
    const sgl_graph *object = sgl_check_graph(L, 1);
    sg_sink *sink = sgl_new_buffer(L);
    sg_error err;
    if (sg_mxnet_write(object->registry, object->graph, sink, &err) != SG_OK) sgl_raise(L, &err);
    sgl_push_buffer(L, sink);
    return 1;
}

static int describe(lua_State *L) {
    lua_pushfstring(L, "graph of %I nodes", (lua_Integer)sgl_check_graph(L, 1)->graph->nodes.count);
    return 1;
}

static int collect(lua_State *L) {
    sgl_graph *object = luaL_checkudata(L, 1, SGL_GRAPH);
    sg_graph_free(object->graph);
    sg_uses_free(object->uses);
    *object = (sgl_graph){0};
    return 0;
}

/* `file`, if there is one, holds the text, and is released as soon as that is read. */
static int push_parsed(lua_State *L, sg_text text, const char *name, sg_sink *file) {
    lua_pushvalue(L, SGL_ENGINE);
    const sgl_graph *object = new_graph_of_engine(L);
    sg_graph *graph = NULL;
    sg_error err;
    sg_status status = sg_mxnet_read(object->registry, text, name, &graph, &err);
    if (file) sg_sink_release(file);
    if (status != SG_OK) sgl_raise(L, &err);
    sgl_adopt_graph(L, graph);
    return 1;
}

/* core.parse_graph(text) */
static int parse_graph(lua_State *L) {
    return push_parsed(L, sgl_check_text(L, 1), "graph text", NULL);
}

/* core.read_graph(path or nil) */
static int read_graph(lua_State *L) {
    const char *path = luaL_optstring(L, 1, NULL);
    sg_sink *file = sgl_new_buffer(L);
    sg_error err;
    if (sg_file_read(path, file, &err) != SG_OK) sgl_raise(L, &err);
    return push_parsed(L, sg_sink_text(file), path ? path : "standard input", file);
}

/* core.graph_attrs(graph) gives the attributes as text, and the keys of those that are JSON. */
static int graph_attrs(lua_State *L) {
    const sg_graph *graph = sgl_check_graph(L, 1)->graph;
    sg_attrs attrs = sg_graph_attrs(graph, graph->own_attrs);
    sgl_push_attrs(L, attrs);
    lua_newtable(L);
    for (uint32_t i = 0; i < attrs.count; i++) {
        if (attrs.items[i].type != SG_ATTR_ENCODED) continue;
        sgl_push_text(L, sg_graph_string(graph, attrs.items[i].key));
        lua_pushboolean(L, true);
        lua_rawset(L, -3);
    }
    return 2;
}

/* core.order_facts(graph) gives, for the result of a run, whether its file will have the inputs in
 * another order, and whether it will need control dependencies for the sake of a state. */
static int order_facts(lua_State *L) {
    const sg_graph *graph = sgl_check_graph(L, 1)->graph;
    bool needs_state_order;
    if (!sg_graph_needs_state_order(graph, &needs_state_order)) sgl_out_of_memory(L);
    lua_pushboolean(L, !sg_graph_inputs_follow_nodes(graph));
    lua_pushboolean(L, needs_state_order);
    return 2;
}

/* core.is_graph(value) */
static int is_graph(lua_State *L) {
    lua_pushboolean(L, luaL_testudata(L, 1, SGL_GRAPH) != NULL);
    return 1;
}

static const luaL_Reg metamethods[] = {{"__gc", collect}, {"__tostring", describe}, {0}};

static const luaL_Reg methods[] = {
    {"size", size},
    {"get_node", get_node},
    {"inline", inline_subgraphs},
    {"to_string", to_string},
    {0},
};

static const luaL_Reg getters[] = {
    {"format", get_format},
    {"nodes", get_nodes},
    {"inputs", get_inputs},
    {"outputs", get_outputs},
    {0},
};

static const luaL_Reg functions[] = {
    {"parse_graph", parse_graph}, {"read_graph", read_graph}, {"graph_attrs", graph_attrs},
    {"order_facts", order_facts}, {"is_graph", is_graph},     {0},
};

const sgl_type sgl_graph_type = {SGL_GRAPH, metamethods, methods, getters, functions};
