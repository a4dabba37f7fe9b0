/* Each node and value of a graph has one Lua object, which is made when it is first asked for and
 * is kept in a table of the graph's. When an edit gives it another id, it is moved to that. */
#include "binding.h"

/* Lua code cannot make a userdata, and no other of this size has these in that place. */
enum { NODE_MARK = 0x5367A04E, VALUE_MARK = 0x5367A056 };

const sgl_handle *sgl_test_handle(lua_State *L, int index, bool is_value) {
    const sgl_handle *handle = lua_touserdata(L, index);
    bool fits = handle && lua_rawlen(L, index) == sizeof *handle;
    return fits && handle->mark == (is_value ? VALUE_MARK : NODE_MARK) ? handle : NULL;
}

const sgl_handle *sgl_check_handle(lua_State *L, int index, bool is_value) {
    const sgl_handle *handle = sgl_test_handle(L, index, is_value);
    return handle ? handle : luaL_checkudata(L, index, is_value ? SGL_VALUE : SGL_NODE);
}

/* Ids come in no order, so tables that grew by themselves would be hash tables, and far slower. */
static void make_caches(lua_State *L, int graph_index) {
    sgl_graph *object = lua_touserdata(L, graph_index);
    lua_createtable(L, (int)object->editor.graph->nodes.count, 0);
    lua_setiuservalue(L, graph_index, SGL_GRAPH_NODES);
    lua_createtable(L, (int)object->editor.graph->values.count, 0);
    lua_setiuservalue(L, graph_index, SGL_GRAPH_VALUES);
    object->has_handles = true;
}

static void push_handle(lua_State *L, int graph_index, int cache, uint32_t id) {
    graph_index = lua_absindex(L, graph_index);
    sgl_graph *owner = lua_touserdata(L, graph_index);
    if (!owner->has_handles) make_caches(L, graph_index);
    lua_getiuservalue(L, graph_index, cache);
    if (lua_rawgeti(L, -1, (lua_Integer)id + 1) == LUA_TNIL) {
        lua_pop(L, 1);
        const char *type = cache == SGL_GRAPH_NODES ? SGL_NODE : SGL_VALUE;
        sgl_handle *handle = sgl_new_object(L, type, sizeof *handle, 1);
        *handle = (sgl_handle){owner, id, cache == SGL_GRAPH_NODES ? NODE_MARK : VALUE_MARK};
        lua_pushvalue(L, graph_index);
        lua_setiuservalue(L, -2, 1);
        lua_pushvalue(L, -1);
        lua_rawseti(L, -3, (lua_Integer)id + 1);
    }
    lua_remove(L, -2);
}

void sgl_push_node(lua_State *L, int graph_index, uint32_t id) {
    push_handle(L, graph_index, SGL_GRAPH_NODES, id);
}

void sgl_push_value(lua_State *L, int graph_index, uint32_t id) {
    const sgl_graph *owner = lua_touserdata(L, graph_index);
    if (id == SG_NONE || sg_value_is_absent(owner->editor.graph, id))
        lua_pushboolean(L, false);
    else
        push_handle(L, graph_index, SGL_GRAPH_VALUES, id);
}

/* The node of a handle of either kind, or SG_NONE if the handle has outlived it. */
static uint32_t node_of(const sgl_handle *handle, bool is_value) {
    const sg_graph *graph = handle->owner->editor.graph;
    if (!graph || handle->id == SG_NONE || !is_value) return graph ? handle->id : SG_NONE;
    uint32_t node = sg_value_node(graph, handle->id);
    bool is_dropped =
        sg_value_index(graph, handle->id) >= sg_graph_node(graph, node)->outputs.count;
    return is_dropped ? SG_NONE : node;
}

bool sgl_handle_is_live(const sgl_handle *handle, bool is_value) {
    uint32_t node = node_of(handle, is_value);
    return node != SG_NONE && !sg_graph_node(handle->owner->editor.graph, node)->is_removed;
}

static const sgl_handle *check_handle(lua_State *L, int index, bool is_value) {
    const sgl_handle *handle = sgl_check_handle(L, index, is_value);
    if (sgl_handle_is_live(handle, is_value)) return handle;
    const sg_graph *graph = handle->owner->editor.graph;
    if (!graph) sgl_fail(L, "the graph has been collected");
    uint32_t node = node_of(handle, is_value);
    if (node == SG_NONE) sgl_fail(L, "the %s has been removed", is_value ? "value" : "node");
    sgl_fail(L, "node '%s' has been removed", sg_node_name_text(graph, node).bytes);
}

const sgl_handle *sgl_check_node(lua_State *L, int index) { return check_handle(L, index, false); }

const sgl_handle *sgl_check_value(lua_State *L, int index) { return check_handle(L, index, true); }

void sgl_move_outputs(lua_State *L, int graph_index, sg_span from, sg_span to) {
    lua_getiuservalue(L, graph_index, SGL_GRAPH_VALUES);
    for (uint32_t i = 0; from.first != to.first && i < from.count; i++) {
        if (lua_rawgeti(L, -1, (lua_Integer)from.first + i + 1) != LUA_TNIL)
            ((sgl_handle *)lua_touserdata(L, -1))->id = to.first + i;
        lua_rawseti(L, -2, (lua_Integer)to.first + i + 1);
    }
    lua_pop(L, 1);
}

typedef struct {
    const sg_graph *from, *to;
    const uint32_t *places;
} renumbering;

static uint32_t new_id(renumbering change, const sgl_handle *handle, int cache) {
    bool is_value = cache == SGL_GRAPH_VALUES;
    if (!sgl_handle_is_live(handle, is_value)) return SG_NONE;
    uint32_t node = change.places[node_of(handle, is_value)];
    if (!is_value) return node;
    return sg_graph_node(change.to, node)->outputs.first + sg_value_index(change.from, handle->id);
}

/* Pushes a table of the live handles under their new ids. */
static void push_new_cache(lua_State *L, int graph_index, int cache, renumbering change) {
    lua_newtable(L);
    lua_getiuservalue(L, graph_index, cache);
    for (lua_pushnil(L); lua_next(L, -2);) {
        uint32_t id = new_id(change, lua_touserdata(L, -1), cache);
        if (id == SG_NONE)
            lua_pop(L, 1);
        else
            lua_rawseti(L, -4, (lua_Integer)id + 1);
    }
    lua_pop(L, 1);
}

/* Gives each handle in the table on top of the stack its key as its id, or else no id. Pops it. */
static void set_ids(lua_State *L, bool from_keys) {
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1))
        ((sgl_handle *)lua_touserdata(L, -1))->id =
            from_keys ? (uint32_t)(lua_tointeger(L, -2) - 1) : SG_NONE;
    lua_pop(L, 1);
}

void sgl_renumber_handles(lua_State *L, int graph_index, const sg_graph *to,
                          const uint32_t *places) {
    const sgl_graph *object = lua_touserdata(L, graph_index);
    const renumbering change = {object->editor.graph, to, places};
    /* Only these two can raise, and they change nothing. */
    push_new_cache(L, graph_index, SGL_GRAPH_NODES, change);
    push_new_cache(L, graph_index, SGL_GRAPH_VALUES, change);
    for (int cache = SGL_GRAPH_VALUES; cache >= SGL_GRAPH_NODES; cache--) {
        lua_getiuservalue(L, graph_index, cache);
        set_ids(L, false);
        lua_pushvalue(L, -1);
        set_ids(L, true);
        lua_setiuservalue(L, graph_index, cache);
    }
}
