/* Tells scripts/sgengine/strategy/slips.lua, while that watches, of what a strategy did not find,
 * and keeps the line that asked on the stack. */
#include "binding.h"

/* Its key in Lua's registry. */
#define WATCHER "sg.slip_watcher"

void sgl_note_slip(lua_State *L, const char *kind, int subject, int name) {
    subject = lua_absindex(L, subject);
    name = lua_absindex(L, name);
    if (lua_getfield(L, LUA_REGISTRYINDEX, WATCHER) != LUA_TFUNCTION) {
        lua_pop(L, 1);
        return;
    }
    lua_pushstring(L, kind);
    lua_pushvalue(L, subject);
    lua_pushvalue(L, name);
    lua_call(L, 3, 0);
}

/* core.note_slip(kind, subject, name) */
static int note_slip(lua_State *L) {
    lua_settop(L, 3);
    sgl_note_slip(L, luaL_checkstring(L, 1), 2, 3);
    return 0;
}

/* core.watch_slips(function or nil) gives the function that watched before. */
static int watch_slips(lua_State *L) {
    lua_settop(L, 1);
    lua_getfield(L, LUA_REGISTRYINDEX, WATCHER);
    lua_pushvalue(L, 1);
    lua_setfield(L, LUA_REGISTRYINDEX, WATCHER);
    return 1;
}

static int call_wrapped(lua_State *L) {
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_insert(L, 1);
    lua_call(L, lua_gettop(L) - 1, 1);
    return 1;
}

/* core.keep_caller(function) wraps one with a single result. `return f()` forgets its own line if
 * f is written in Lua, but not if it is written in C. */
static int keep_caller(lua_State *L) {
    lua_settop(L, 1);
    lua_pushcclosure(L, call_wrapped, 1);
    return 1;
}

const luaL_Reg sgl_slip_functions[] = {
    {"note_slip", note_slip}, {"watch_slips", watch_slips}, {"keep_caller", keep_caller}, {0}};
