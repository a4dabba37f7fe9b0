/* What the library for MXNet needs of an sg_lua, beyond its public functions. */
#ifndef SGL_HOST_H
#define SGL_HOST_H

#include "sgengine_lua.h"

/* As sg_lua_set_input, but the data is not copied, and must outlast the state. */
sg_status sgl_host_lend_input(sg_lua *lua, const sg_lua_array *input, sg_error *err);

/* As sg_lua_run, with another Lua module in place of sgengine.host. */
sg_status sgl_host_run(sg_lua *lua, const char *module, const char *strategy, const void *graph,
                       size_t size, sg_error *err);

#endif
