#include "host/embedded.h"

#include "binding.h"

/* A module is unpacked only when it is required, which keeps the start short. */
static int load_embedded(lua_State *L) {
    const sgl_module *module = &sgl_embedded_modules[lua_tointeger(L, lua_upvalueindex(1))];
    if (luaL_loadbufferx(L, (const char *)module->bytecode, module->size, module->name, "b"))
        return lua_error(L);
    lua_pushstring(L, module->name);
    lua_call(L, 1, 1);
    return 1;
}

void sgl_preload_modules(lua_State *L, lua_CFunction open_cjson) {
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    if (open_cjson) {
        lua_pushcfunction(L, open_cjson);
        lua_setfield(L, -2, "cjson");
    }
    lua_pushcfunction(L, luaopen_sgengine_core);
    lua_setfield(L, -2, "sgengine.core");
    for (lua_Integer i = 0; sgl_embedded_modules[i].name; i++) {
        lua_pushinteger(L, i);
        lua_pushcclosure(L, load_embedded, 1);
        lua_setfield(L, -2, sgl_embedded_modules[i].name);
    }
    lua_pop(L, 1);
}
