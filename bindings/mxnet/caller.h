#ifndef SGL_MXNET_CALLER_H
#define SGL_MXNET_CALLER_H

#include "sgengine_lua.h"

/* If Python's Symbol.optimize_for has made this call, sets the option "python caller" to the JSON
 * of an sg.mxnet.Caller. */
sg_status sgl_describe_caller(sg_lua *lua, sg_error *err);

#endif
