/* What the engine's reader and writer of JSON do for Lua. */
#include <float.h>
#include <math.h>

#include "binding.h"
#include "formats/json_reader.h"
#include "formats/wrong_file.h"
#include "support/json_writer.h"

/* core.quote(text) gives it as a JSON string. */
static int quote(lua_State *L) {
    sg_text text = sgl_check_text(L, 1);
    sg_sink *sink = sgl_new_buffer(L);
    sg_json_write_string(sink, text);
    sgl_push_buffer(L, sink);
    return 1;
}

/* core.describe_wrong_file(content) gives words such as "an empty file", or nil. */
static int describe_wrong_file(lua_State *L) {
    lua_pushstring(L, sg_describe_wrong_file(sgl_check_text(L, 1)));
    return 1;
}

typedef struct {
    sg_json *json;
    sg_error err;
} reader;

enum { OBJECT_METATABLE = 3 };

static int collect_reader(lua_State *L) {
    reader *self = lua_touserdata(L, 1);
    sg_json_free(self->json);
    self->json = NULL;
    return 0;
}

static _Noreturn void refuse(lua_State *L, reader *self, sg_json_token token, const char *what) {
    sg_json_unexpected(self->json, token, what);
    sgl_raise(L, &self->err);
}

/* Whether it is a whole number beyond 64 bits, which would be written again with other digits. */
static bool loses_digits(lua_State *L, const char *text) {
    if (lua_isinteger(L, -1) || strpbrk(text, ".eE")) return false;
    char digits[DBL_MAX_10_EXP + sizeof "-1"];
    snprintf(digits, sizeof digits, "%.0f", lua_tonumber(L, -1));
    return strcmp(digits, text) != 0;
}

/* An editor or a script may have written 1 as 1.0. */
static void push_number(lua_State *L, reader *self, sg_json_token token) {
    const char *text = lua_pushlstring(L, token.text.bytes, token.text.length);
    lua_stringtonumber(L, text);
    if (!isfinite(lua_tonumber(L, -1)) || loses_digits(L, text))
        refuse(L, self, token, "a number that an int64 or a float64 holds");
    int is_whole;
    lua_Integer whole = lua_tointegerx(L, -1, &is_whole);
    lua_remove(L, -2);
    if (!is_whole) return;
    lua_pop(L, 1);
    lua_pushinteger(L, whole);
}

static void push_value(lua_State *L, reader *self, sg_json_token token);

static void push_list(lua_State *L, reader *self) {
    lua_newtable(L);
    sg_json_token token;
    for (lua_Integer i = 1; (token = sg_json_next(self->json)).type != SG_JSON_ARRAY_END; i++) {
        push_value(L, self, token);
        lua_rawseti(L, -2, i);
    }
}

static void push_object(lua_State *L, reader *self) {
    lua_newtable(L);
    lua_pushvalue(L, OBJECT_METATABLE);
    lua_setmetatable(L, -2);
    for (sg_json_token key; (key = sg_json_next(self->json)).type != SG_JSON_OBJECT_END;) {
        lua_pushlstring(L, key.text.bytes, key.text.length);
        lua_pushvalue(L, -1);
        if (key.type == SG_JSON_FAILED || lua_rawget(L, -3) != LUA_TNIL)
            refuse(L, self, key, "each key once");
        lua_pop(L, 1);
        push_value(L, self, sg_json_next(self->json));
        lua_rawset(L, -3);
    }
}

static void push_value(lua_State *L, reader *self, sg_json_token token) {
    luaL_checkstack(L, 3, NULL);
    if (token.type == SG_JSON_OBJECT)
        push_object(L, self);
    else if (token.type == SG_JSON_ARRAY)
        push_list(L, self);
    else if (token.type == SG_JSON_STRING)
        lua_pushlstring(L, token.text.bytes, token.text.length);
    else if (token.type == SG_JSON_NUMBER)
        push_number(L, self, token);
    else if (token.type != SG_JSON_WORD)
        refuse(L, self, token, "a value");
    else if (sg_text_is(token.text, "null"))
        lua_pushlightuserdata(L, NULL);
    else
        lua_pushboolean(L, sg_text_is(token.text, "true"));
}

/* core.read_json(text, name, metatable for objects). Unlike cjson, it names the place and the cause
 * of a mistake, and loses nothing of a file that is written again. */
static int read_json(lua_State *L) {
    sg_text text = sgl_check_text(L, 1);
    const char *name = luaL_checkstring(L, 2);
    luaL_checktype(L, OBJECT_METATABLE, LUA_TTABLE);
    reader *self = sgl_new_owner(L, "sg.JsonReader", sizeof *self, 0, collect_reader);
    self->json = sg_json_new(text, name, &self->err);
    if (!self->json) sgl_out_of_memory(L);
    push_value(L, self, sg_json_next(self->json));
    sg_json_token rest = sg_json_next(self->json);
    if (rest.type != SG_JSON_END) refuse(L, self, rest, "nothing more");
    return 1;
}

const luaL_Reg sgl_json_functions[] = {
    {"quote", quote}, {"describe_wrong_file", describe_wrong_file}, {"read_json", read_json}, {0}};
