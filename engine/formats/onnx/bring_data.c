/* Sees to it that a model which is saved has its external data beside it, and that no output
 * replaces any. Start at the end. */
#include <fcntl.h>
#include <sys/stat.h>

#include "formats/onnx/used_data.h"
#include "support/system.h"

static sg_status check_spared(const sg_batch *batch, const char *path, sg_error *err) {
    if (!sg_batch_replaces(batch, path)) return SG_OK;
    return SG_FAIL(err, SG_ERR_INVALID, "%s holds the model's weights; write elsewhere", path);
}

/* A runtime follows a link only if it ends in a folder of the model's, as the reader does. */
static bool is_usable_link(const sg_onnx_data *data, const char *path, const char *model_path) {
    sg_onnx_path real, folder;
    sg_error err;
    if (!realpath(path, real.text) || strcmp(real.text, data->real_path) != 0) return false;
    if (sg_find_target(model_path, real.text) &&
        sg_onnx_lies_in(data->real_path, sg_folder_of(real.text)))
        return true;
    return sg_onnx_join_path(sg_folder_of(model_path), sg_text_of("."), &folder, &err) == SG_OK &&
           realpath(folder.text, real.text) &&
           sg_onnx_lies_in(data->real_path, sg_text_of(real.text));
}

/* Whether the file, or a folder between the model's and it, is a link. */
static bool has_link(const char *path, const char *model_path) {
    struct stat status;
    sg_onnx_path start;
    for (size_t end = sg_folder_of(model_path).length + 2; end <= strlen(path); end++) {
        if (path[end] && path[end] != '/') continue;
        snprintf(start.text, sizeof start.text, "%.*s", (int)end, path);
        if (lstat(start.text, &status) == 0 && S_ISLNK(status.st_mode)) return true;
    }
    return false;
}

static sg_status check_place(const sg_onnx_data *data, const char *path, const char *model_path,
                             sg_error *err) {
    sg_onnx_path real;
    if (!has_link(path, model_path) &&
        !(realpath(path, real.text) && strcmp(real.text, data->real_path) == 0))
        return SG_OK;
    return SG_FAIL(err, SG_ERR_INVALID,
                   "%s: expected the model's external data here, not a link; write to another "
                   "folder",
                   path);
}

/* A copy that lacks some bytes has this time of modification. That tells its gaps from the zeros of
 * another model's file, and any other program's write removes the mark. */
static struct timespec mark_of_copy(const sg_storage *source) {
    const struct stat *status = sg_storage_status(source);
    uint64_t mixed = (uint64_t)sg_time_modified(status).tv_nsec + status->st_ino;
    return (struct timespec){sg_time_modified(status).tv_sec, (long)(mixed % 1000000000)};
}

static bool is_partial_copy(const sg_storage *other, const sg_storage *source) {
    struct timespec time = sg_time_modified(sg_storage_status(other)), mark = mark_of_copy(source);
    return time.tv_sec == mark.tv_sec && time.tv_nsec == mark.tv_nsec;
}

/* `old` is the copy that is there already, or NULL. */
static sg_status copy(sg_onnx_use use, const sg_storage *old, const char *path, sg_batch *batch,
                      sg_error *err) {
    sg_file *file = NULL;
    SG_TRY(sg_batch_make_folder(batch, sg_folder_of(path), err));
    SG_TRY(sg_batch_open(batch, path, &file, err));
    if (sg_strings_intern(&batch->copies, sg_text_of(path)) == SG_NONE)
        return SG_OUT_OF_MEMORY(err);
    bool is_whole = sg_onnx_copy_used(use, old, file);
    sg_sink_flush(&file->sink);
    if (!is_whole)
        futimens(fileno(file->sink.stream),
                 (struct timespec[]){{.tv_nsec = UTIME_OMIT}, mark_of_copy(use.source)});
    return sg_file_finish(file, err);
}

/* Another model may need what is there, so no byte that it holds is ever changed. */
static sg_status complete(sg_onnx_use use, const sg_storage *old, const char *path, sg_batch *batch,
                          sg_error *err) {
    bool has_all;
    SG_TRY(sg_onnx_has_used(use, old, &has_all, err));
    if (has_all) return SG_OK;
    if (is_partial_copy(old, use.source)) return copy(use, old, path, batch, err);
    return SG_FAIL(err, SG_ERR_INVALID,
                   "%s: the model's external data belongs here, but the file holds something else",
                   path);
}

static sg_status bring(sg_onnx_use use, const char *path, sg_batch *batch, sg_error *err) {
    struct stat status;
    if (lstat(path, &status) != 0) return copy(use, NULL, path, batch, err);
    sg_storage *old = NULL;
    SG_TRY(sg_storage_map(path, &old, err));
    sg_status outcome = complete(use, old, path, batch, err);
    sg_storage_free(old);
    return outcome;
}

static sg_status place_of(const sg_onnx_file *file, uint32_t index, const char *model_path,
                          sg_onnx_path *place, sg_error *err) {
    return sg_onnx_join_path(sg_folder_of(model_path), sg_strings_get(&file->locations, index),
                             place, err);
}

static sg_status bring_all(const sg_onnx_file *file, const sg_onnx_uses *uses, const char *path,
                           sg_batch *batch, sg_error *err) {
    const sg_onnx_data *data = file->data.items;
    sg_onnx_path place;
    for (uint32_t i = 0; i < file->data.count; i++) {
        if (!uses->by_file[i].source) continue;
        SG_TRY(place_of(file, i, path, &place, err));
        SG_TRY(check_spared(batch, place.text, err));
    }
    for (uint32_t i = 0; i < file->data.count; i++) {
        if (!uses->by_file[i].source) continue;
        SG_TRY(place_of(file, i, path, &place, err));
        /* Two locations may be spellings of one file, and then the batch has it already. */
        if (is_usable_link(&data[i], place.text, path) || sg_batch_replaces(batch, place.text))
            continue;
        /* Another run may be about to put other bytes of the file there. */
        sg_batch_lock_folder_of(batch, path);
        SG_TRY(check_place(&data[i], place.text, path, err));
        SG_TRY(bring(uses->by_file[i], place.text, batch, err));
    }
    return SG_OK;
}

/* A pass or a compiler may have put the content of any of the model's files into any output. */
static sg_status add_source(sg_batch *batch, const sg_storage *source, sg_error *err) {
    sg_access_narrow(&batch->access, source->access);
    return sg_storage_check(source, err);
}

sg_status sg_onnx_bring_data(const sg_graph *graph, const char *path, sg_batch *batch,
                             sg_error *err) {
    sg_onnx_file *file = graph->pool->file;
    SG_TRY(add_source(batch, file->content, err));
    for (uint32_t i = 0; i < file->data.count; i++) {
        SG_TRY(check_spared(batch, file->data.items[i].real_path, err));
        SG_TRY(add_source(batch, file->data.items[i].content, err));
    }
    if (!path || !file->data.count || sg_onnx_is_piece(graph)) return SG_OK;
    sg_onnx_uses uses = {0};
    sg_status status = sg_onnx_find_uses(file, sg_batch_find(batch, path)->temporary, &uses, err);
    if (status == SG_OK) status = bring_all(file, &uses, path, batch, err);
    sg_onnx_release_uses(&uses);
    return status;
}
