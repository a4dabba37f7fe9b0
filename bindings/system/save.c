/* Saves graphs, weights and reports as one batch. Start at `save`. */
#include <signal.h>

#include "binding.h"
#include "formats/model.h"
#include "graph/params.h"
#include "report/report.h"
#include "support/file.h"
#include "system/folder_lock.h"

/* It has one of `graph`, `params`, `run` and `text`. */
typedef struct {
    sg_graph *graph;
    const sg_registry *registry;
    const sg_params *params;
    const sg_run *run;
    sg_text text;
    const char *path;
    sg_store *store;
} output;

static sg_status add_output(const output *o, sg_batch *batch, sg_file **out, sg_error *err) {
    SG_TRY(sg_batch_open(batch, o->path, out, err));
    sg_sink *sink = &(*out)->sink;
    if (o->graph) SG_TRY(sg_model_write_file(o->registry, o->graph, *out, batch, o->store, err));
    if (o->params) o->params->graph->pool->format->params_files->write(o->params, sink);
    if (o->run) sg_report_write(o->run, sink);
    sg_sink_put(sink, o->text);
    return sg_file_finish(*out, err);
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

static _Thread_local const sg_batch *volatile unfinished;

void sgl_remove_temporary_files(void) {
    if (unfinished) sg_batch_abandon(unfinished);
}

/* The side files of any model that is written, or whose run is, must be spared. A whole model
 * comes first, and only that one may need copies of them. */
static sg_status bring_side_files(const output *outputs, size_t count, const sg_file *first,
                                  sg_batch *batch, sg_error *err) {
    for (size_t i = 0; i < count; i++) {
        const sg_graph *graph =
            outputs[i].run ? sg_run_last(outputs[i].run)->graph : outputs[i].graph;
        bool is_written = i == 0 && outputs[i].graph;
        if (graph) return sg_model_bring_side_files(graph, is_written ? first : NULL, batch, err);
    }
    return SG_OK;
}

static sg_status add_named(const output *outputs, size_t count, sg_batch *batch, sg_file **first,
                           sg_error *err) {
    sg_file *other = NULL;
    sg_status status = SG_OK;
    for (size_t i = 0; status == SG_OK && i < count; i++)
        status = add_output(&outputs[i], batch, i ? &other : first, err);
    return count && outputs->store ? sg_store_close(outputs->store, status, err) : status;
}

static sg_status fill_batch(const output *outputs, size_t count, const char *folder,
                            sg_batch *batch, sg_error *err) {
    sg_file *first = NULL, *last = NULL;
    if (folder) SG_TRY(sg_batch_make_folder(batch, sg_text_of(folder), err));
    size_t named = count && !outputs[count - 1].path ? count - 1 : count;
    SG_TRY(add_named(outputs, named, batch, &first, err));
    SG_TRY(bring_side_files(outputs, count, first, batch, err));
    return named < count ? add_output(&outputs[named], batch, &last, err) : SG_OK;
}

/* `copies` gets the paths of the side files that were copied, each with a NUL after it. */
static sg_status write_all(const output *outputs, size_t count, const char *folder, sg_sink *copies,
                           sg_error *err) {
    sg_batch batch = {0};
    unfinished = &batch;
    sg_status status = fill_batch(outputs, count, folder, &batch, err);
    for (uint32_t i = 0; i < batch.copies.texts.count; i++) {
        sg_text path = sg_strings_get(&batch.copies, i);
        sg_sink_put(copies, (sg_text){path.bytes, path.length + 1});
    }
    if (status == SG_OK) status = sg_sink_check(copies, err);
    /* Ctrl-C must not come between a graph and its weights. */
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    sgl_folder_lock lock = {0};
    if (folder && status == SG_OK) status = sgl_lock_folder(&lock, folder, err);
    status = sg_batch_close(&batch, status, err);
    sgl_unlock_folder(&lock, status == SG_OK);
    unfinished = NULL;
    sigprocmask(SIG_SETMASK, &before, NULL);
    return status;
}

/* core.save(list, folder or nil, store or nil) takes in turn a graph, params, run or text, and its
 * path or false. It makes the folder first, and replaces no file until all are whole. Standard
 * output, which `false` means, cannot be taken back, so it should come last. It gives the paths of
 * any side files that it has copied, each with a NUL after it. `store` is the path of one file for
 * the weights of all pieces. */
static int save(lua_State *L) {
    enum { LIST = 1, FOLDER, STORE, OUTPUTS, KEPT, WHAT, WHERE };
    luaL_checktype(L, LIST, LUA_TTABLE);
    lua_settop(L, STORE);
    sg_store store = {.path = lua_isnil(L, STORE) ? NULL : sgl_check_path(L, STORE)};
    const char *folder = lua_isnil(L, FOLDER) ? NULL : sgl_check_path(L, FOLDER);
    size_t count = lua_rawlen(L, LIST) / 2;
    output *outputs = lua_newuserdatauv(L, count * sizeof *outputs, 0);
    lua_newtable(L);
    for (size_t i = 0; i < count; i++, lua_settop(L, KEPT)) {
        lua_rawgeti(L, LIST, 2 * (lua_Integer)i + 1);
        lua_rawgeti(L, LIST, 2 * (lua_Integer)i + 2);
        outputs[i] = check_output(L, WHAT, WHERE);
        outputs[i].store = store.path ? &store : NULL;
        lua_rawseti(L, KEPT, (lua_Integer)i + 1); /* It may be the owner of a finished graph. */
    }
    sg_error err;
    sg_sink *copies = sgl_new_buffer(L);
    if (write_all(outputs, count, folder, copies, &err) != SG_OK) sgl_raise(L, &err);
    if (!copies->length) return 0;
    sgl_push_buffer(L, copies);
    return 1;
}

const luaL_Reg sgl_save_functions[] = {{"save", save}, {0}};
