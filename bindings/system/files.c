/* Saving graphs, weights and reports, and what else is asked of the system. */
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "binding.h"
#include "formats/model.h"
#include "graph/params.h"
#include "report/report.h"
#include "support/file.h"
#include "support/json_writer.h"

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
    if (o->graph) SG_TRY(sg_model_write_file(o->registry, o->graph, &o->file, err));
    if (o->params) o->params->graph->pool->format->params_files->write(o->params, &o->file.sink);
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

/* The files that are being written. */
static _Thread_local const output *volatile unfinished;
static _Thread_local volatile size_t unfinished_count;

void sgl_remove_temporary_files(void) {
    for (size_t i = 0; i < unfinished_count; i++)
        if (unfinished[i].file.temporary) unlink(unfinished[i].file.temporary);
}

/* Only a whole model has external data, and that comes first. */
static sg_status place_external_data(const output *outputs, size_t count, sg_error *err) {
    if (!count || !outputs[0].graph) return SG_OK;
    for (size_t i = 0; i < count; i++)
        SG_TRY(sg_model_check_spared(outputs[0].graph, &outputs[0].file, &outputs[i].file, err));
    return sg_model_copy_data(outputs[0].graph, &outputs[0].file, err);
}

static sg_status write_all(output *outputs, size_t count, sg_error *err) {
    unfinished = outputs;
    unfinished_count = count;
    sg_status status = SG_OK;
    for (size_t i = 0; status == SG_OK && i < count; i++) status = prepare(&outputs[i], err);
    /* Ctrl-C must not come between a graph and its weights. */
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    if (status == SG_OK) status = place_external_data(outputs, count, err);
    for (size_t i = 0; status == SG_OK && i < count; i++)
        status = sg_file_commit(&outputs[i].file, err);
    for (size_t i = 0; i < count; i++) sg_file_release(&outputs[i].file);
    unfinished_count = 0;
    sigprocmask(SIG_SETMASK, &before, NULL);
    return status;
}

/* core.save(list) takes in turn a graph, params, run or text, and its path or false. It replaces no
 * file until all are whole. Standard output, which `false` means, cannot be taken back, so it
 * should come last. */
static int save(lua_State *L) {
    enum { LIST = 1, OUTPUTS, KEPT, WHAT, WHERE };
    luaL_checktype(L, LIST, LUA_TTABLE);
    lua_settop(L, LIST);
    size_t count = lua_rawlen(L, LIST) / 2;
    output *outputs = lua_newuserdatauv(L, count * sizeof *outputs, 0);
    lua_newtable(L);
    for (size_t i = 0; i < count; i++, lua_settop(L, KEPT)) {
        lua_rawgeti(L, LIST, 2 * (lua_Integer)i + 1);
        lua_rawgeti(L, LIST, 2 * (lua_Integer)i + 2);
        outputs[i] = check_output(L, WHAT, WHERE);
        lua_rawseti(L, KEPT, (lua_Integer)i + 1); /* It may be the owner of a finished graph. */
    }
    sg_error err;
    if (write_all(outputs, count, &err) != SG_OK) sgl_raise(L, &err);
    return 0;
}

/* core.make_folder(path) gives true if it has made it, and false if it was there. */
static int make_folder(lua_State *L) {
    const char *path = sgl_check_path(L, 1);
    bool is_new = mkdir(path, 0777) == 0;
    if (!is_new && errno != EEXIST) sgl_fail(L, "%s: cannot create: %s", path, strerror(errno));
    lua_pushboolean(L, is_new);
    return 1;
}

/* core.quote(text) gives it as a JSON string. */
static int quote(lua_State *L) {
    sg_text text = sgl_check_text(L, 1);
    sg_sink *sink = sgl_new_buffer(L);
    sg_json_write_string(sink, text);
    sgl_push_buffer(L, sink);
    return 1;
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

const luaL_Reg sgl_file_functions[] = {{"save", save},
                                       {"real_path", real_path},
                                       {"exists", exists},
                                       {"make_folder", make_folder},
                                       {"quote", quote},
                                       {"set_env", set_env},
                                       {0}};
