/* Finds the nodes of a few operators without making a Lua object for every other node. */
#include "binding.h"

static void mark_tested(lua_State *L, int test, const sg_pool *pool, char *passes) {
    for (uint32_t op = 0; op < pool->ops.texts.count; op++, lua_pop(L, 1)) {
        lua_pushvalue(L, test);
        sgl_push_text(L, sg_pool_op_name(pool, op));
        lua_pushboolean(L, pool->format->defines && pool->format->defines(pool, op));
        lua_call(L, 2, 1);
        passes[op] = (char)lua_toboolean(L, -1);
    }
}

static void mark_named(lua_State *L, int names, const sg_pool *pool, char *passes) {
    memset(passes, 0, pool->ops.texts.count);
    for (lua_pushnil(L); lua_next(L, names); lua_pop(L, 2)) {
        sg_text name = sgl_to_text(L, -2);
        lua_pushfstring(L, "%s:%s", pool->format->name, name.bytes);
        uint32_t op = sg_strings_find(&pool->ops, sgl_to_text(L, -1));
        if (op == SG_NONE) op = sg_strings_find(&pool->ops, name);
        if (op != SG_NONE) passes[op] = 1;
    }
}

/* core.op_filter(graph, test) calls `test` with the name of each operator that the model may have,
 * and whether its file defines that. It gives a filter for core.find_nodes, or nothing if none
 * passes. `test` may be a table whose keys are the names, or true for all. Work that is done for
 * each piece needs one of those, since each function of a model is an operator too. */
static int op_filter(lua_State *L) {
    enum { GRAPH = 1, TEST };
    const sg_pool *pool = sgl_check_graph(L, GRAPH)->editor.graph->pool;
    uint32_t count = pool->ops.texts.count;
    char *passes = lua_newuserdatauv(L, count, 0);
    if (lua_isboolean(L, TEST))
        memset(passes, lua_toboolean(L, TEST), count);
    else
        (lua_istable(L, TEST) ? mark_named : mark_tested)(L, TEST, pool, passes);
    if (!memchr(passes, 1, count)) return 0;
    lua_pushlstring(L, passes, count);
    return 1;
}

typedef bool node_test(const sg_graph *graph, uint32_t node, sg_text filter);

static bool is_or_holds(const sg_graph *graph, uint32_t node, node_test *test, sg_text filter) {
    if (sg_graph_node(graph, node)->is_removed) return false;
    if (test(graph, node, filter)) return true;
    for (uint32_t index = 0; index < sg_node_extras(graph, node)->bodies.count; index++) {
        const sg_graph *body = sg_node_body(graph, node, index);
        for (uint32_t inner = 0; inner < body->nodes.count; inner++)
            if (is_or_holds(body, inner, test, filter)) return true;
    }
    return false;
}

/* core.find_nodes(graph, filter) lists, in the graph's order, the nodes whose operator passes, and
 * those that hold such a node at any depth. */
static int find_nodes(lua_State *L) {
    const sg_graph *graph = sgl_check_graph(L, 1)->editor.graph;
    sg_text filter = sgl_check_text(L, 2);
    lua_newtable(L);
    for (uint32_t node = 0, count = 0; node < graph->nodes.count; node++) {
        if (!is_or_holds(graph, node, sg_node_is_among, filter)) continue;
        sgl_push_node(L, 1, node);
        lua_rawseti(L, -2, ++count);
    }
    return 1;
}

/* core.count_ops(graph) gives the number of its own nodes for each operator. */
static int count_ops(lua_State *L) {
    const sg_graph *graph = sgl_check_graph(L, 1)->editor.graph;
    lua_newtable(L);
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        const sg_node *record = sg_graph_node(graph, node);
        if (record->op == SG_NONE || record->is_removed) continue;
        sgl_push_text(L, sg_pool_op_name(graph->pool, record->op));
        lua_pushvalue(L, -1);
        lua_rawget(L, -3);
        lua_pushinteger(L, lua_tointeger(L, -1) + 1);
        lua_remove(L, -2);
        lua_rawset(L, -3);
    }
    return 1;
}

static bool is_new_call(const sg_graph *graph, uint32_t node, sg_text filter) {
    (void)filter;
    return sg_node_is_new_call(graph, node);
}

/* core.has_new_calls(graph) looks into bodies too. */
static int has_new_calls(lua_State *L) {
    const sg_graph *graph = sgl_check_graph(L, 1)->editor.graph;
    bool has = false;
    for (uint32_t node = 0; !has && graph->bodies.count && node < graph->nodes.count; node++)
        has = is_or_holds(graph, node, is_new_call, (sg_text){0});
    lua_pushboolean(L, has);
    return 1;
}

const luaL_Reg sgl_search_functions[] = {{"op_filter", op_filter},
                                         {"find_nodes", find_nodes},
                                         {"count_ops", count_ops},
                                         {"has_new_calls", has_new_calls},
                                         {0}};
