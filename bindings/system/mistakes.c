/* Tells scripts/sgengine/strategy/mistakes.lua, while that watches, of what a strategy did not
 * find, and keeps the line that asked on the stack. */
#include "binding.h"

/* Its key in Lua's registry. */
#define WATCHER "sg.mistake_watcher"

/* Its address is the key of a table that has, while something watches, a metatable for the
 * `node.attrs` of each operator. */
static const char attr_metatables;

void sgl_note_mistake(lua_State *L, const char *kind, int subject, int name) {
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

/* An __index. Its upvalues are the operator's name, and the keys that it has reported. */
static int note_missing_attr(lua_State *L) {
    if (lua_type(L, 2) != LUA_TSTRING) return 0;
    lua_pushvalue(L, 2);
    if (lua_rawget(L, lua_upvalueindex(2)) != LUA_TNIL) return 0;
    lua_pushvalue(L, 2);
    lua_pushboolean(L, true);
    lua_rawset(L, lua_upvalueindex(2));
    sgl_note_mistake(L, "attr", lua_upvalueindex(1), 2);
    return 0;
}

static void push_attr_metatable(lua_State *L, const sg_op *op) {
    lua_newtable(L);
    lua_pushfstring(L, "%s:%s", op->domain, op->name);
    lua_newtable(L);
    lua_pushcclosure(L, note_missing_attr, 2);
    lua_setfield(L, -2, "__index");
}

void sgl_watch_attrs(lua_State *L, const sg_op *op) {
    if (!op) return;
    if (lua_rawgetp(L, LUA_REGISTRYINDEX, &attr_metatables) == LUA_TTABLE) {
        if (lua_rawgetp(L, -1, op) == LUA_TNIL) {
            lua_pop(L, 1);
            push_attr_metatable(L, op);
            lua_pushvalue(L, -1);
            lua_rawsetp(L, -3, op);
        }
        lua_setmetatable(L, -3);
    }
    lua_pop(L, 1);
}

/* core.note_mistake(kind, subject, name) */
static int note_mistake(lua_State *L) {
    lua_settop(L, 3);
    sgl_note_mistake(L, luaL_checkstring(L, 1), 2, 3);
    return 0;
}

/* core.watch_mistakes(function or nil) gives the function that watched before. */
static int watch_mistakes(lua_State *L) {
    lua_settop(L, 1);
    if (lua_isnil(L, 1))
        lua_pushnil(L);
    else
        lua_newtable(L);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &attr_metatables);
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

const luaL_Reg sgl_mistake_functions[] = {{"note_mistake", note_mistake},
                                          {"watch_mistakes", watch_mistakes},
                                          {"keep_caller", keep_caller},
                                          {0}};
