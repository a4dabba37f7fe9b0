/* Runs Lua strategies from a C program. docs/c.md is its manual, and
 * scripts/examples/run_strategy.c an example. It takes only the status and the error from
 * sgengine.h, whose rules hold here too.
 *
 * Each sg_lua has a Lua state of its own, and belongs to one thread at a time. Nothing is printed,
 * unless a strategy prints. */
#ifndef SGENGINE_LUA_H
#define SGENGINE_LUA_H

#include <stdbool.h>

#include "sgengine.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct sg_lua sg_lua;

sg_status sg_lua_new(sg_lua **out, sg_error *err);
void sg_lua_free(sg_lua *lua); /* Accepts NULL. */

/* An input of a model, or a weight. */
typedef struct {
    const char *name;
    const char *dtype; /* Such as "float32". It may be NULL if there is no data. */
    size_t rank;
    const int64_t *sizes;
    const void *data; /* Its elements in row-major order; NULL for only a shape. */
    bool is_aux;      /* It is one of MXNet's auxiliary states. */
} sg_lua_array;

/* The settings hold for every run from now on, until sg_lua_clear. Each is a flag of the command:
 * -O, --pass, --form, --dim, and --shape with --dtype or --params. A NULL form is the default. */
sg_status sg_lua_set_option(sg_lua *lua, const char *key, const char *value, sg_error *err);
sg_status sg_lua_add_pass(sg_lua *lua, const char *pass, sg_error *err);
sg_status sg_lua_set_form(sg_lua *lua, const char *form, sg_error *err);
sg_status sg_lua_set_dim(sg_lua *lua, const char *symbol, int64_t size, sg_error *err);
sg_status sg_lua_set_input(sg_lua *lua, const sg_lua_array *input, sg_error *err);
sg_status sg_lua_clear(sg_lua *lua, sg_error *err);

/* `strategy` is the path of a Lua file, which a state runs again only after an edit, or the name of
 * a shipped one. `graph` has the bytes of a model's file. An error in Lua gives SG_ERR_CALLBACK,
 * with its file and line. A fault in the graph, the settings or the name of the strategy gives
 * SG_ERR_INVALID. */
sg_status sg_lua_run(sg_lua *lua, const char *strategy, const void *graph, size_t size,
                     sg_error *err);

/* What the last run gave. It is borrowed until the next run. These give NULL if that run failed,
 * and after the last entry of a list. */
const char *sg_lua_graph(const sg_lua *lua, size_t *size);
const char *sg_lua_report(const sg_lua *lua);
const char *sg_lua_warning(const sg_lua *lua, size_t index);
/* Those that a pass has added or replaced. An ONNX model holds them itself, and lists none. */
const sg_lua_array *sg_lua_new_weight(const sg_lua *lua, size_t index);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
