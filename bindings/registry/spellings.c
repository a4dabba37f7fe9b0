/* The operator names that a strategy can use on a graph. */
#include "binding.h"

/* core.knows_op(graph, spelling): whether it names something in the registry or in the graph. */
static int knows_op(lua_State *L) {
    const sg_editor *editor = &sgl_check_graph(L, 1)->editor;
    sg_text spelling = sgl_check_text(L, 2);
    const sg_pool *pool = editor->graph->pool;
    bool known = sg_registry_find_spelled(editor->registry, spelling, pool->format->name) != NULL ||
                 sg_text_is(spelling, pool->format->variable_op);
    for (uint32_t op = 0; !known && op < pool->ops.texts.count; op++)
        known = sg_op_answers_to(pool, op, NULL, spelling);
    size_t cursor = 0;
    for (const sg_op *op; !known && (op = sg_registry_next(editor->registry, &cursor));)
        known = sg_text_starts_with(spelling, "@") && sg_op_matches(op, spelling);
    lua_pushboolean(L, known);
    return 1;
}

/* Adds to the set on top of the stack. */
static void add_to_set(lua_State *L, const char *prefix, const char *name) {
    lua_pushfstring(L, "%s%s", prefix, name);
    lua_pushboolean(L, true);
    lua_rawset(L, -3);
}

/* core.op_spellings(graph) gives the set of all that knows_op accepts without a domain. */
static int op_spellings(lua_State *L) {
    const sg_editor *editor = &sgl_check_graph(L, 1)->editor;
    const sg_pool *pool = editor->graph->pool;
    size_t cursor = 0;
    lua_newtable(L);
    for (const sg_op *op; (op = sg_registry_next(editor->registry, &cursor));) {
        for (const char *const *group = op->groups; *group; group++) add_to_set(L, "@", *group);
        if (strcmp(op->domain, pool->format->name) != 0) continue;
        add_to_set(L, "", op->name);
        for (const char *const *alias = op->aliases; *alias; alias++) add_to_set(L, "", *alias);
    }
    for (uint32_t op = 0; op < pool->ops.texts.count; op++)
        add_to_set(L, "", sg_pool_op_name(pool, op).bytes);
    return 1;
}

/* core.take_asked_ops(graph) gives the set of names that node:is got since the last call. */
static int take_asked_ops(lua_State *L) {
    sgl_check_graph(L, 1);
    lua_getiuservalue(L, 1, SGL_GRAPH_ASKED_OPS);
    lua_newtable(L);
    lua_setiuservalue(L, 1, SGL_GRAPH_ASKED_OPS);
    return 1;
}

const luaL_Reg sgl_spelling_functions[] = {{"knows_op", knows_op},
                                           {"op_spellings", op_spellings},
                                           {"take_asked_ops", take_asked_ops},
                                           {0}};
