/* The operator names that a strategy can use on a graph. */
#include "binding.h"

static const sg_catalog *catalog_of(const sgl_graph *object) {
    return sg_registry_catalog(object->registry, sg_text_of(object->graph->pool->format->name));
}

/* core.knows_op(graph, spelling): whether it names something in the registry or in the graph. */
static int knows_op(lua_State *L) {
    const sgl_graph *object = sgl_check_graph(L, 1);
    sg_text spelling = sgl_check_text(L, 2);
    const sg_pool *pool = object->graph->pool;
    const sg_catalog *catalog = catalog_of(object);
    const char *colon = memchr(spelling.bytes, ':', spelling.length);
    sg_text domain = sg_text_of(catalog->domain), name = spelling;
    if (colon) {
        domain = (sg_text){spelling.bytes, (size_t)(colon - spelling.bytes)};
        name = sg_text_after(spelling, domain.length + 1);
    }
    bool known = sg_registry_find(object->registry, domain, name) != NULL ||
                 sg_text_is(spelling, pool->format->variable_op);
    for (uint32_t op = 0; !known && op < pool->ops.texts.count; op++)
        known = sg_op_answers_to(pool, op, NULL, spelling);
    for (size_t i = 0; !known && i < catalog->spelling_count; i++)
        known = sg_op_matches(catalog->spellings[i].op, spelling);
    lua_pushboolean(L, known);
    return 1;
}

/* Moves the string on top of the stack into the set below it. */
static void add_to_set(lua_State *L) {
    lua_pushboolean(L, true);
    lua_rawset(L, -3);
}

/* core.op_spellings(graph) gives the set of all that knows_op accepts without a domain. */
static int op_spellings(lua_State *L) {
    const sgl_graph *object = sgl_check_graph(L, 1);
    const sg_catalog *catalog = catalog_of(object);
    lua_newtable(L);
    for (size_t i = 0; i < catalog->spelling_count; i++) {
        lua_pushstring(L, catalog->spellings[i].text);
        add_to_set(L);
        for (const char *const *group = catalog->spellings[i].op->groups; *group; group++) {
            lua_pushfstring(L, "@%s", *group);
            add_to_set(L);
        }
    }
    for (uint32_t op = 0; op < object->graph->pool->ops.texts.count; op++) {
        sgl_push_text(L, sg_pool_op_name(object->graph->pool, op));
        add_to_set(L);
    }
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

const luaL_Reg sgl_registry_functions[] = {{"knows_op", knows_op},
                                           {"op_spellings", op_spellings},
                                           {"take_asked_ops", take_asked_ops},
                                           {0}};
