/* Saving graphs, weights and reports, and what else is asked of the system. */
#include <limits.h>
#include <sys/stat.h>

#include "binding.h"
#include "formats/mxnet/mxnet.h"
#include "formats/mxnet/params.h"
#include "formats/report.h"
#include "support/file.h"

enum { MOST_FILES = 4 };

/* It has one of `graph`, `params`, `run` and `text`. */
typedef struct {
    sg_graph *graph;
    const sg_registry *registry;
    const sg_params *params;
    const sg_run *run;
    sg_text text;
    const char *path;
    sg_file file;
} output;

static sg_status prepare(output *o, sg_error *err) {
    SG_TRY(sg_file_open(&o->file, o->path, err));
    if (o->graph) SG_TRY(sg_mxnet_write(o->registry, o->graph, &o->file.sink, err));
    if (o->params) sg_params_write(o->params, &o->file.sink);
    if (o->run) sg_report_write(o->run, &o->file.sink);
    sg_sink_put(&o->file.sink, o->text);
    return sg_file_finish(&o->file, err);
}

static output check_output(lua_State *L, int what, int where) {
    output o = {.path = lua_toboolean(L, where) ? sgl_check_path(L, where) : NULL};
    o.text = sgl_to_text(L, what);
    o.params = luaL_testudata(L, what, SGL_PARAMS);
    if (luaL_testudata(L, what, SGL_RUN)) {
        o.run = sgl_check_run(L, what)->run;
    } else if (!o.params && !o.text.bytes) {
        o.registry = sgl_check_graph(L, what)->editor.registry;
        o.graph = sgl_push_finished(L, what, false, NULL);
    }
    return o;
}

/* core.save(graph, params, run or text, path or false, ...) replaces no file until all are whole.
 * Standard output, which `false` means, cannot be taken back, so it should come last. */
static int save(lua_State *L) {
    output outputs[MOST_FILES];
    int count = lua_gettop(L) / 2;
    luaL_argcheck(L, count <= MOST_FILES, 1, "too many files");
    for (int i = 0; i < count; i++) outputs[i] = check_output(L, 2 * i + 1, 2 * i + 2);
    sg_error err;
    sg_status status = SG_OK;
    for (int i = 0; status == SG_OK && i < count; i++) status = prepare(&outputs[i], &err);
    for (int i = 0; status == SG_OK && i < count; i++)
        status = sg_file_commit(&outputs[i].file, &err);
    for (int i = 0; i < count; i++) sg_file_release(&outputs[i].file);
    if (status != SG_OK) sgl_raise(L, &err);
    return 0;
}

/* core.real_path(path) gives the one spelling of a file that exists, or else nil. */
static int real_path(lua_State *L) {
    char resolved[PATH_MAX];
    lua_pushstring(L, realpath(luaL_checkstring(L, 1), resolved));
    return 1;
}

/* core.exists(path) counts a link that leads nowhere. */
static int exists(lua_State *L) {
    struct stat status;
    lua_pushboolean(L, lstat(sgl_check_path(L, 1), &status) == 0);
    return 1;
}

/* core.set_env(name, value or nil) */
static int set_env(lua_State *L) {
    sg_error err;
    if (sg_set_env(luaL_checkstring(L, 1), luaL_optstring(L, 2, NULL), &err) != SG_OK)
        sgl_fail(L, "%s", err.message);
    return 0;
}

const luaL_Reg sgl_file_functions[] = {
    {"save", save}, {"real_path", real_path}, {"exists", exists}, {"set_env", set_env}, {0}};
