/* The graphs inside a node. Each has one object for as long as its node has that body, since what
 * is inferred of a body is kept in its object. */
#include "binding.h"
#include "graph/sources.h"

static void push_body(lua_State *L, int graph_index, uint32_t body) {
    const sgl_graph *outer = lua_touserdata(L, graph_index);
    sgl_graph *object = sgl_new_graph(L, graph_index);
    object->why_read_only = "a body is read-only; edit a copy, and give that to node:set_body";
    object->is_body = true;
    lua_pushvalue(L, 1);
    lua_setiuservalue(L, -2, SGL_GRAPH_OWNER);
    sgl_adopt_graph(L, sg_graph_share(outer->editor.graph->bodies.items[body]));
}

/* core.bodies(node) gives a list that the caller must not change, or nothing if there are none. */
static int bodies(lua_State *L) {
    enum { NODE = 1, GRAPH, BY_NODE };
    const sgl_handle *node = sgl_check_node(L, NODE);
    sg_span span = sg_node_extras(node->owner->editor.graph, node->id)->bodies;
    if (!span.count) return 0;
    lua_settop(L, NODE);
    lua_getiuservalue(L, NODE, 1);
    sgl_push_user_table(L, GRAPH, SGL_GRAPH_BODIES);
    lua_pushvalue(L, NODE);
    if (lua_rawget(L, BY_NODE) != LUA_TNIL) return 1;
    sgl_push_list(L, GRAPH, push_body, NULL, span);
    lua_pushvalue(L, NODE);
    lua_pushvalue(L, -2);
    lua_rawset(L, BY_NODE);
    return 1;
}

/* The place of the body among those that its owner, on top of the stack, has now. */
static uint32_t find_body(lua_State *L, int body_index) {
    int top = lua_gettop(L);
    uint32_t found = SG_NONE;
    lua_getiuservalue(L, top, 1);
    sgl_push_user_table(L, -1, SGL_GRAPH_BODIES);
    lua_pushvalue(L, top);
    uint32_t count = lua_rawget(L, -2) == LUA_TTABLE ? (uint32_t)lua_rawlen(L, -1) : 0;
    for (uint32_t i = 0; i < count; i++, lua_pop(L, 1)) {
        lua_rawgeti(L, -1, (lua_Integer)i + 1);
        if (lua_rawequal(L, -1, body_index)) found = i;
    }
    lua_settop(L, top);
    return found;
}

uint32_t sgl_push_owner(lua_State *L, int graph_index) {
    if (!((const sgl_graph *)lua_touserdata(L, graph_index))->is_body) return SG_NONE;
    graph_index = lua_absindex(L, graph_index);
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    lua_getiuservalue(L, graph_index, SGL_GRAPH_OWNER);
    bool is_live = sgl_handle_is_live(lua_touserdata(L, -1), false);
    uint32_t index = is_live ? find_body(L, graph_index) : SG_NONE;
    if (index == SG_NONE) lua_pop(L, 1);
    return index;
}

/* core.body_owner(graph) gives its node and its position there, or nothing if it is no body. */
static int body_owner(lua_State *L) {
    sgl_check_graph(L, 1);
    uint32_t index = sgl_push_owner(L, 1);
    if (index == SG_NONE) return 0;
    lua_pushinteger(L, (lua_Integer)index + 1);
    return 2;
}

/* core.has_bodies(graph) tells whether any of its nodes may have one. */
static int has_bodies(lua_State *L) {
    lua_pushboolean(L, sgl_check_graph(L, 1)->editor.graph->bodies.count > 0);
    return 1;
}

/* core.stands_for_body(node) */
static int stands_for_body(lua_State *L) {
    const sgl_handle *node = sgl_check_node(L, 1);
    lua_pushboolean(L, sg_node_stands_for_body(node->owner->editor.graph, node->id));
    return 1;
}

/* core.flat_strategy(node) gives the strategy of a subgraph that is saved as labels, or nil. */
static int flat_strategy(lua_State *L) {
    const sgl_handle *node = sgl_check_node(L, 1);
    const sg_graph *graph = node->owner->editor.graph;
    if (!sg_node_is_flat(graph, node->id)) return 0;
    sgl_push_text(L, sg_graph_string(graph, sg_node_extras(graph, node->id)->strategy));
    return 1;
}

static bool holds_subgraph_from_labels(const sg_graph *graph) {
    for (uint32_t node = 0; graph->bodies.count && node < graph->nodes.count; node++) {
        if (sg_node_is_from_labels(graph, node)) return true;
        for (uint32_t i = 0; i < sg_node_extras(graph, node)->bodies.count; i++) {
            const sg_graph *body = sg_node_body(graph, node, i);
            if (body->defines == SG_NONE && holds_subgraph_from_labels(body)) return true;
        }
    }
    return false;
}

/* core.has_subgraphs_from_labels(graph), at any depth. */
static int has_subgraphs_from_labels(lua_State *L) {
    const sg_graph *graph = sgl_check_graph(L, 1)->editor.graph;
    lua_pushboolean(L, graph->pool->restoring_run && holds_subgraph_from_labels(graph));
    return 1;
}

/* core.body_sources(node, position) gives an sg.core.Source for each input that has one. */
static int body_sources(lua_State *L) {
    static const char *const roles[] = {[SG_SEEN_SLICED] = "slice", [SG_SEEN_AT_START] = "state"};
    const sgl_handle *node = sgl_check_node(L, 1);
    const sg_graph *graph = node->owner->editor.graph;
    lua_Unsigned index = (lua_Unsigned)luaL_checkinteger(L, 2) - 1;
    luaL_argcheck(L, index < sg_node_extras(graph, node->id)->bodies.count, 2, "no such body");
    uint32_t count = sg_node_body(graph, node->id, (uint32_t)index)->inputs.count;
    sg_source *sources = lua_newuserdatauv(L, count * sizeof *sources, 0);
    if (!sg_body_sources(graph, node->id, (uint32_t)index, sources)) sgl_out_of_memory(L);
    lua_createtable(L, (int)count, 0);
    for (uint32_t i = 0; i < count; i++) {
        if (sources[i].position == SG_NONE) continue;
        lua_createtable(L, 0, 2);
        sgl_set_count(L, "position", (size_t)sources[i].position + 1);
        sgl_set_text(L, "role", sg_text_of(roles[sources[i].role]));
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

const luaL_Reg sgl_body_functions[] = {{"bodies", bodies},
                                       {"body_owner", body_owner},
                                       {"has_bodies", has_bodies},
                                       {"stands_for_body", stands_for_body},
                                       {"flat_strategy", flat_strategy},
                                       {"has_subgraphs_from_labels", has_subgraphs_from_labels},
                                       {"body_sources", body_sources},
                                       {0}};
