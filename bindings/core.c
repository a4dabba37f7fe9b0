/* The module `sgengine.core`. scripts/types/core.lua describes it from the Lua side. */
#include "binding.h"
#include "formats/model.h"

enum { ENGINE = 1, MODULE, TYPES };

static int collect_engine(lua_State *L) {
    sg_registry_release(lua_touserdata(L, 1));
    return 0;
}

/* Through core.shared, a graph reaches the Lua side of its own load of the module. */
static void push_engine(lua_State *L) {
    sg_registry_init(lua_newuserdatauv(L, sizeof(sg_registry), SGL_ENGINE_VALUES), sg_formats);
    lua_newtable(L);
    lua_pushcfunction(L, collect_engine);
    lua_setfield(L, -2, "__gc");
    lua_setmetatable(L, -2);
}

/* core.fail(message) raises at the user's line. */
static int fail(lua_State *L) { sgl_fail(L, "%s", luaL_checkstring(L, 1)); }

/* core.set_own_folder(start_of_sources) */
static int set_own_folder(lua_State *L) {
    lua_settop(L, 1);
    lua_setfield(L, LUA_REGISTRYINDEX, SGL_OWN_FOLDER);
    return 0;
}

static const luaL_Reg error_functions[] = {{"fail", fail}, {"set_own_folder", set_own_folder}, {0}};

static void add_functions(lua_State *L, const luaL_Reg *functions) {
    if (!functions) return;
    lua_pushvalue(L, MODULE);
    lua_pushvalue(L, ENGINE);
    luaL_setfuncs(L, functions, 1);
    lua_pop(L, 1);
}

int luaopen_sgengine_core(lua_State *L) {
    static const sgl_type *const types[] = {&sgl_graph_type,  &sgl_node_type,   &sgl_value_type,
                                            &sgl_run_type,    &sgl_buffer_type, &sgl_subgraph_type,
                                            &sgl_tensor_type, &sgl_params_type, NULL};
    static const luaL_Reg *const lists[] = {
        sgl_file_functions,     sgl_save_functions,      sgl_json_functions,
        sgl_terminal_functions, sgl_limit_functions,     sgl_spelling_functions,
        sgl_operator_functions, sgl_attribute_functions, sgl_backend_functions,
        sgl_format_functions,   sgl_edit_functions,      sgl_attr_functions,
        sgl_body_functions,     sgl_extract_functions,   sgl_search_functions,
        sgl_state_functions,    sgl_stated_functions,    sgl_inference_functions,
        sgl_match_functions,    sgl_block_functions,     sgl_measure_functions,
        sgl_work_functions,     sgl_placement_functions, sgl_pipeline_functions,
        sgl_mistake_functions,  error_functions,         NULL};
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
    for (const luaL_Reg *const *list = lists; *list; list++) add_functions(L, *list);
    sgl_push_user_table(L, ENGINE, SGL_ENGINE_SHARED);
    lua_setfield(L, MODULE, "shared");
    lua_pushliteral(L, SG_VERSION);
    lua_setfield(L, MODULE, "version");
    return 1;
}
