/* What the engine's reader and writer of JSON do for Lua. */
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

/* core.json_fault(text, name) gives the place and the cause of a mistake in its syntax, or nil. */
static int json_fault(lua_State *L) {
    sg_error err;
    sg_json *json = sg_json_new(sgl_check_text(L, 1), luaL_checkstring(L, 2), &err);
    if (!json) sgl_out_of_memory(L);
    sg_json_type type = sg_json_next(json).type;
    while (type != SG_JSON_END && type != SG_JSON_FAILED) type = sg_json_next(json).type;
    sg_json_free(json);
    lua_pushstring(L, type == SG_JSON_FAILED ? err.message : NULL);
    return 1;
}

const luaL_Reg sgl_json_functions[] = {{"quote", quote},
                                       {"describe_wrong_file", describe_wrong_file},
                                       {"json_fault", json_fault},
                                       {0}};
