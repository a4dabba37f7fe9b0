/* sg.Buffer owns text on its way between the engine and Lua. Users never see one. */
#include "binding.h"

#define SGL_BUFFER "sg.Buffer"

sg_sink *sgl_new_buffer(lua_State *L) { return sgl_new_object(L, SGL_BUFFER, sizeof(sg_sink), 0); }

void sgl_push_buffer(lua_State *L, sg_sink *sink) {
    sg_error err;
    if (sg_sink_check(sink, &err) != SG_OK) sgl_raise(L, &err);
    sgl_push_text(L, sg_sink_text(sink));
    sg_sink_release(sink);
}

static int collect(lua_State *L) {
    sg_sink_release(luaL_checkudata(L, 1, SGL_BUFFER));
    return 0;
}

static const luaL_Reg metamethods[] = {{"__gc", collect}, {0}};

const sgl_type sgl_buffer_type = {.name = SGL_BUFFER, .metamethods = metamethods};
