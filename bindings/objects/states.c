/* The nodes that must stay together, because they share a state or because their file says so. */
#include "graph/states.h"
#include "binding.h"
#include "graph/demands.h"

/* core.state_of(node) gives "own", "shared" or "sets_up" if it uses a state that no edge shows. */
static int state_of(lua_State *L) {
    const sgl_handle *node = sgl_check_node(L, 1);
    uint32_t state = sg_node_extras(node->owner->editor.graph, node->id)->state;
    const char *name = state == SG_SHARED_STATE ? "shared" : "sets_up";
    lua_pushstring(L, !state ? NULL : sg_is_own_state(state) ? "own" : name);
    return 1;
}

/* core.has_states(graph) tells whether one of its own nodes has one. */
static int has_states(lua_State *L) {
    lua_pushboolean(L, sg_graph_has_states(sgl_check_graph(L, 1)->editor.graph));
    return 1;
}

static int push_groups(lua_State *L, bool (*find)(const sg_graph *graph, sg_lists *groups)) {
    const sg_graph *graph = sgl_check_graph(L, 1)->editor.graph;
    uint32_t *row = lua_newuserdatauv(L, 2 * sizeof *row * graph->nodes.count, 0), count = 0;
    sg_lists groups = {0};
    bool ok = find(graph, &groups);
    for (uint32_t group = 0; ok && group < groups.ends.count; group++)
        for (uint32_t i = 0; (row[count++] = sg_lists_at(&groups, group, i)) != SG_NONE;) i++;
    sg_lists_release(&groups);
    if (!ok) sgl_out_of_memory(L);
    lua_newtable(L);
    for (uint32_t i = 0; i < count; i++) {
        if (row[i] == SG_NONE)
            lua_pushboolean(L, false);
        else
            sgl_push_node(L, 1, row[i]);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

/* core.state_groups(graph) lists the nodes that states keep together, with false after each group.
 * The graph must have no edits. */
static int state_groups(lua_State *L) { return push_groups(L, sg_graph_state_groups); }

/* core.units(graph) does so for those that its file keeps together. */
static int units(lua_State *L) { return push_groups(L, sg_graph_units); }

const luaL_Reg sgl_state_functions[] = {{"state_of", state_of},
                                        {"has_states", has_states},
                                        {"state_groups", state_groups},
                                        {"units", units},
                                        {0}};
