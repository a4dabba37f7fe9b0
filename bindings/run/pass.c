/* The methods of sg.Run with which scripts/sgengine/strategy/run_pass.lua runs and checks a pass.
 */
#include "binding.h"

enum { RUN = 1, GRAPH };

/* It gives a copy of the latest graph. */
int sgl_run_begin_pass(lua_State *L) {
    sgl_push_scope_graph(L, RUN, sgl_check_run(L, RUN)->run->stages.count - 1, 0);
    sgl_push_finished(L, lua_gettop(L), false, NULL);
    sgl_graph *object = sgl_check_graph(L, -1);
    object->is_in_pass = true;
    object->why_read_only = object->editor.graph->pool->format->why_no_passes;
    return 1;
}

static sgl_graph *check_graph_of_pass(lua_State *L) {
    sgl_graph *object = sgl_check_graph(L, GRAPH);
    luaL_argcheck(L, object->is_in_pass, GRAPH, "expected the graph of the pass");
    if (object->editor.has_lost_changes) sgl_out_of_memory(L);
    return object;
}

int sgl_run_end_pass(lua_State *L) {
    sg_run *run = sgl_check_run(L, RUN)->run;
    sgl_graph *object = check_graph_of_pass(L);
    object->why_read_only = "the graph of a pass is read-only once the pass has ended";
    sg_error err;
    if (sg_run_pass(run, sgl_check_text(L, 3), &object->editor, &err)) sgl_raise(L, &err);
    return 0;
}

/* Of the nodes that are `wanted`, this keeps only the first of each form. A variable and a node
 * with bodies are like no other. Gives false if memory runs out. */
static bool keep_one_of_each_form(const sg_editor *editor, bool *wanted) {
    const sg_graph *graph = editor->graph;
    sg_strings forms = {0};
    sg_ids form = {0};
    bool ok = true;
    for (uint32_t node = 0; ok && node < graph->nodes.count; node++) {
        if (!wanted[node] || sg_node_is_variable(graph, node) ||
            sg_node_extras(graph, node)->bodies.count)
            continue;
        uint32_t known = forms.texts.count;
        form.count = 0;
        ok = SG_PUSH(form, node >= editor->first_added) && sg_node_add_form(graph, node, &form) &&
             sg_strings_intern(&forms, sg_ids_text(&form)) != SG_NONE;
        wanted[node] = forms.texts.count > known;
    }
    sg_strings_release(&forms);
    free(form.items);
    return ok;
}

/* Once the pass has ended, it gives the nodes that the pass changed and that are in its result.
 * Unless `all` is true, one stands for all that are alike. A second list has the variables that the
 * pass added and that nothing needs. */
int sgl_run_changed_nodes(lua_State *L) {
    const sg_run *run = sgl_check_run(L, RUN)->run;
    const sg_editor *editor = &check_graph_of_pass(L)->editor;
    const sg_graph *graph = editor->graph;
    const uint32_t *places = sg_run_scope(run, run->stages.count - 2, 0)->places;
    bool all = lua_toboolean(L, 3);
    bool *wanted = sgl_new_array(L, graph->nodes.count, sizeof *wanted);
    for (uint32_t i = 0; i < editor->changes.count; i++)
        wanted[editor->changes.items[i].node] = places[editor->changes.items[i].node] != SG_NONE;
    if (!all && !keep_one_of_each_form(editor, wanted)) sgl_out_of_memory(L);
    lua_newtable(L);
    lua_newtable(L);
    for (uint32_t node = 0; editor->is_edited && node < graph->nodes.count; node++) {
        bool is_dropped = node >= editor->first_added && places[node] == SG_NONE &&
                          sg_node_is_variable(graph, node) &&
                          !sg_graph_node(graph, node)->is_removed;
        if (!wanted[node] && !is_dropped) continue;
        int list = lua_absindex(L, is_dropped ? -1 : -2);
        sgl_push_node(L, GRAPH, node);
        lua_rawseti(L, list, (lua_Integer)lua_rawlen(L, list) + 1);
    }
    return 2;
}
