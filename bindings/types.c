/* What all the Lua types have in common: fields, errors, and conversions. */
#include "binding.h"

#define METHODS lua_upvalueindex(1)
#define GETTERS lua_upvalueindex(2)
#define SETTERS lua_upvalueindex(1)

static int get_member(lua_State *L) {
    lua_pushvalue(L, 2);
    if (lua_rawget(L, GETTERS) != LUA_TFUNCTION) {
        lua_pushvalue(L, 2);
        lua_rawget(L, METHODS);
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
        add_table(L, members, "getters", type->getters);
        lua_pushcclosure(L, get_member, 2);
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

sg_text sgl_check_text(lua_State *L, int index) {
    luaL_checktype(L, index, LUA_TSTRING);
    return sgl_to_text(L, index);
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

void sgl_push_list(lua_State *L, int graph_index, sgl_pusher *push, const uint32_t *ids,
                   sg_span span) {
    graph_index = lua_absindex(L, graph_index);
    lua_createtable(L, (int)span.count, 0);
    for (uint32_t i = 0; i < span.count; i++) {
        push(L, graph_index, ids ? ids[span.first + i] : span.first + i);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
}

void sgl_push_attrs(lua_State *L, sg_attrs attrs) {
    lua_createtable(L, 0, (int)attrs.count);
    for (uint32_t i = 0; i < attrs.count; i++) {
        if (attrs.items[i].type == SG_ATTR_FOREIGN) continue;
        sgl_push_text(L, sg_strings_get(attrs.strings, attrs.items[i].key));
        sgl_push_text(L, sg_strings_get(attrs.strings, attrs.items[i].value));
        lua_rawset(L, -3);
    }
}
