/* Saving graphs and reports. */
#include <limits.h>

#include "binding.h"
#include "formats/mxnet/mxnet.h"
#include "formats/report.h"
#include "support/file.h"

enum { MOST_FILES = 4 };

typedef struct {
    const sgl_graph *graph; /* Or else the report of... */
    const sg_run *run;
    const char *path;
    sg_file file;
} output;

static sg_status prepare(output *o, sg_error *err) {
    SG_TRY(sg_file_open(&o->file, o->path, err));
    if (o->graph)
        SG_TRY(sg_mxnet_write(o->graph->registry, o->graph->graph, &o->file.sink, err));
    else
        sg_report_write(o->run, &o->file.sink);
    return sg_file_finish(&o->file, err);
}

/* core.save(graph or run, path or false, ...) replaces no file until all of them are whole.
 * Standard output, which `false` means, cannot be taken back, so it should come last. */
static int save(lua_State *L) {
    output outputs[MOST_FILES] = {0};
    int count = lua_gettop(L) / 2;
    luaL_argcheck(L, count <= MOST_FILES, 1, "too many files");
    for (int i = 0; i < count; i++) {
        int what = 2 * i + 1, where = what + 1;
        if (luaL_testudata(L, what, SGL_RUN))
            outputs[i].run = sgl_check_run(L, what)->run;
        else
            outputs[i].graph = sgl_check_graph(L, what);
        if (lua_toboolean(L, where)) outputs[i].path = luaL_checkstring(L, where);
    }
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

const luaL_Reg sgl_file_functions[] = {{"save", save}, {"real_path", real_path}, {0}};
