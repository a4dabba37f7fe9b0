/* What all the Lua types have in common: fields, errors, and conversions. */
#include <stdarg.h>

#include "binding.h"

#define METHODS lua_upvalueindex(1)
#define GETTERS lua_upvalueindex(2)
#define GET_ELEMENT lua_upvalueindex(3)
#define SETTERS lua_upvalueindex(1)

static int get_member(lua_State *L) {
    if (lua_type(L, 2) == LUA_TNUMBER && lua_iscfunction(L, GET_ELEMENT))
        return lua_tocfunction(L, GET_ELEMENT)(L);
    lua_pushvalue(L, 2);
    if (lua_rawget(L, GETTERS) != LUA_TFUNCTION) {
        lua_pushvalue(L, 2);
        if (lua_rawget(L, METHODS) == LUA_TNIL) sgl_note_mistake(L, "field", 1, 2);
        return 1;
    }
    /* Strategies read fields for every node, and a direct call spares a Lua frame. */
    lua_CFunction getter = lua_tocfunction(L, -1);
    if (getter) {
        lua_settop(L, 1);
        return getter(L);
    }
    lua_pushvalue(L, 1);
    lua_call(L, 1, 1);
    return 1;
}

static int set_member(lua_State *L) {
    lua_pushvalue(L, 2);
    if (lua_rawget(L, SETTERS) != LUA_TFUNCTION) {
        luaL_getmetafield(L, 1, "__name");
        const char *type = lua_tostring(L, -1);
        return luaL_error(L, "cannot set '%s' on an %s; it is read-only",
                          luaL_tolstring(L, 2, NULL), type);
    }
    lua_pushvalue(L, 1);
    lua_pushvalue(L, 3);
    lua_call(L, 2, 0);
    return 0;
}

/* Pushes a table of the functions, which is also the field `name` of the table at `members`. */
static void add_table(lua_State *L, int members, const char *name, const luaL_Reg *functions) {
    lua_newtable(L);
    if (functions) luaL_setfuncs(L, functions, 0);
    lua_pushvalue(L, -1);
    lua_setfield(L, members, name);
}

void sgl_open_type(lua_State *L, const sgl_type *type) {
    luaL_newmetatable(L, type->name);
    int metatable = lua_gettop(L), members = metatable + 1;
    if (lua_getfield(L, metatable, "members") == LUA_TNIL) {
        lua_pop(L, 1);
        luaL_setfuncs(L, type->metamethods, 0);
        lua_pushstring(L, type->name);
        lua_setfield(L, metatable, "__metatable");
        lua_newtable(L);
        add_table(L, members, "methods", type->methods);
        if (type->more_methods) luaL_setfuncs(L, type->more_methods, 0);
        add_table(L, members, "getters", type->getters);
        if (type->get_element) lua_pushcfunction(L, type->get_element);
        lua_pushcclosure(L, get_member, type->get_element ? 3 : 2);
        lua_setfield(L, metatable, "__index");
        add_table(L, members, "setters", NULL);
        lua_pushcclosure(L, set_member, 1);
        lua_setfield(L, metatable, "__newindex");
        lua_pushvalue(L, members);
        lua_setfield(L, metatable, "members");
    }
    lua_remove(L, metatable);
}

void *sgl_new_object(lua_State *L, const char *type, size_t size, int user_values) {
    void *object = lua_newuserdatauv(L, size, user_values);
    memset(object, 0, size);
    luaL_setmetatable(L, type);
    return object;
}

void *sgl_new_owner(lua_State *L, const char *type, size_t size, int user_values,
                    lua_CFunction collect) {
    if (luaL_newmetatable(L, type)) {
        lua_pushcfunction(L, collect);
        lua_setfield(L, -2, "__gc");
    }
    lua_pop(L, 1);
    return sgl_new_object(L, type, size, user_values);
}

void *sgl_new_array(lua_State *L, size_t count, size_t size) {
    return memset(lua_newuserdatauv(L, count * size, 0), 0, count * size);
}

static bool is_own_source(lua_State *L, const char *source) {
    lua_getfield(L, LUA_REGISTRYINDEX, SGL_OWN_FOLDER);
    const char *folder = sgl_to_text(L, -1).bytes;
    bool is_own = folder && sg_text_starts_with(sg_text_of(source), folder);
    lua_pop(L, 1);
    return is_own;
}

void sgl_fail(lua_State *L, const char *format, ...) {
    lua_Debug frame;
    int level = 1;
    while (lua_getstack(L, level, &frame) && lua_getinfo(L, "S", &frame) &&
           (*frame.what == 'C' || is_own_source(L, frame.source)))
        level++;
    luaL_where(L, level);
    va_list arguments;
    va_start(arguments, format);
    lua_pushvfstring(L, format, arguments);
    va_end(arguments);
    lua_concat(L, 2);
    lua_error(L);
    __builtin_unreachable();
}

void sgl_raise(lua_State *L, const sg_error *err) {
    lua_pushstring(L, err->message);
    lua_error(L);
    __builtin_unreachable();
}

void sgl_out_of_memory(lua_State *L) {
    sg_error err;
    (void)SG_OUT_OF_MEMORY(&err);
    sgl_raise(L, &err);
}

void sgl_note_memory(lua_State *L, size_t bytes) {
    int kilobytes = bytes / 1024 < INT32_MAX ? (int)(bytes / 1024) : INT32_MAX;
    if (kilobytes && lua_gc(L, LUA_GCISRUNNING) == 1) lua_gc(L, LUA_GCSTEP, kilobytes);
}

const char *sgl_check_path(lua_State *L, int index) {
    sg_text path = sgl_check_text(L, index);
    if (strlen(path.bytes) != path.length) sgl_fail(L, "expected a path without a NUL character");
    return path.bytes;
}

sg_text sgl_check_text(lua_State *L, int index) {
    luaL_checktype(L, index, LUA_TSTRING);
    sg_text text;
    text.bytes = lua_tolstring(L, index, &text.length);
    return text;
}

sg_text sgl_to_text(lua_State *L, int index) {
    sg_text text = {0};
    if (lua_type(L, index) == LUA_TSTRING) text.bytes = lua_tolstring(L, index, &text.length);
    return text;
}

void sgl_push_text(lua_State *L, sg_text text) {
    if (text.bytes)
        lua_pushlstring(L, text.bytes, text.length);
    else
        lua_pushnil(L);
}

bool sgl_get_flag(lua_State *L, int index, const char *key) {
    lua_getfield(L, index, key);
    bool flag = lua_toboolean(L, -1);
    lua_pop(L, 1);
    return flag;
}

sg_text sgl_get_text(lua_State *L, int index, const char *key) {
    lua_getfield(L, index, key);
    sg_text text = sgl_to_text(L, -1);
    lua_pop(L, 1);
    return text;
}

void sgl_set_text(lua_State *L, const char *key, sg_text text) {
    sgl_push_text(L, text);
    lua_setfield(L, -2, key);
}

void sgl_set_flag(lua_State *L, const char *key, bool flag) {
    lua_pushboolean(L, flag);
    lua_setfield(L, -2, key);
}

void sgl_set_number(lua_State *L, const char *key, double number) {
    lua_pushnumber(L, number);
    lua_setfield(L, -2, key);
}

void sgl_set_count(lua_State *L, const char *key, size_t count) {
    lua_pushinteger(L, (lua_Integer)count);
    lua_setfield(L, -2, key);
}

void sgl_push_list(lua_State *L, int graph_index, sgl_pusher *push, const uint32_t *ids,
                   sg_span span) {
    graph_index = lua_absindex(L, graph_index);
    lua_createtable(L, (int)span.count, 0);
    for (uint32_t i = 0; i < span.count; i++) {
        push(L, graph_index, ids ? ids[span.first + i] : span.first + i);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
}

void sgl_push_user_table(lua_State *L, int index, int user_value) {
    index = lua_absindex(L, index);
    if (lua_getiuservalue(L, index, user_value) == LUA_TTABLE) return;
    lua_pop(L, 1);
    lua_newtable(L);
    lua_pushvalue(L, -1);
    lua_setiuservalue(L, index, user_value);
}
