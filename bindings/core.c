/* The module `sgengine.core`. scripts/types/core.lua describes it from the Lua side. */
#include "binding.h"

enum { ENGINE = 1, MODULE, TYPES };

static void push_engine(lua_State *L) {
    sg_registry_init(lua_newuserdatauv(L, sizeof(sg_registry), 1));
    lua_newtable(L); /* The objects of its graphs. */
    lua_newtable(L);
    lua_pushliteral(L, "v");
    lua_setfield(L, -2, "__mode");
    lua_setmetatable(L, -2);
    lua_setiuservalue(L, -2, 1);
}

static void add_functions(lua_State *L, const luaL_Reg *functions) {
    if (!functions) return;
    lua_pushvalue(L, MODULE);
    lua_pushvalue(L, ENGINE);
    luaL_setfuncs(L, functions, 1);
    lua_pop(L, 1);
}

int luaopen_sgengine_core(lua_State *L) {
    static const sgl_type *const types[] = {&sgl_graph_type,
                                            &sgl_node_type,
                                            &sgl_value_type,
                                            &sgl_run_type,
                                            &sgl_buffer_type,
                                            &sgl_subgraph_type,
                                            NULL};
    luaL_checkversion(L);
    lua_settop(L, 0);
    push_engine(L);
    lua_newtable(L);
    lua_newtable(L);
    for (const sgl_type *const *type = types; *type; type++) {
        sgl_open_type(L, *type);
        lua_setfield(L, TYPES, (*type)->name);
        add_functions(L, (*type)->functions);
    }
    lua_setfield(L, MODULE, "types");
    add_functions(L, sgl_file_functions);
    add_functions(L, sgl_registry_functions);
    lua_pushliteral(L, SG_VERSION);
    lua_setfield(L, MODULE, "version");
    return 1;
}
