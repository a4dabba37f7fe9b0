/* Puts the members of a run's subgraphs back in their places, to take pieces from. */
#include "binding.h"
#include "graph/inline.h"

enum { RUN = 1, GRAPH, NODES, VALUES, FLAT };

static void set_inputs(lua_State *L, const sg_graph *graph, uint32_t node, const uint32_t *values) {
    uint32_t count = sg_graph_node(graph, node)->inputs.count;
    lua_createtable(L, (int)count, 0);
    for (uint32_t i = 0; i < count; i++) {
        sgl_push_value(L, FLAT, values[sg_node_input(graph, node, i).value]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    lua_setfield(L, -2, "inputs");
}

/* It gives the new graph, and by subgraph node an sg.core.Expansion. The graph is the run's result,
 * or a body in that. */
int sgl_run_expand(lua_State *L) {
    uint32_t run = sgl_check_run(L, RUN)->run->number;
    const sg_graph *graph = sgl_check_unedited(L, GRAPH)->editor.graph;
    lua_settop(L, GRAPH);
    sg_span *nodes = lua_newuserdatauv(L, graph->nodes.count * sizeof *nodes, 0);
    uint32_t *values = lua_newuserdatauv(L, graph->values.count * sizeof *values, 0);
    sgl_new_graph(L, GRAPH);
    sgl_adopt_graph(L, sg_graph_expand(graph, run, nodes, values));
    lua_newtable(L);
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        const sg_node *record = sg_graph_node(graph, node);
        if (!record->is_subgraph || sg_node_extras(graph, node)->made_by != run) continue;
        sgl_push_node(L, GRAPH, node);
        lua_createtable(L, 0, 3);
        sgl_push_list(L, FLAT, sgl_push_node, NULL, nodes[node]);
        lua_setfield(L, -2, "nodes");
        set_inputs(L, graph, node, values);
        sgl_push_list(L, FLAT, sgl_push_value, values, record->outputs);
        lua_setfield(L, -2, "outputs");
        lua_rawset(L, -3);
    }
    return 2;
}
