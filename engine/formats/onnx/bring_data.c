/* Sees to it that a model which is saved has its external data beside it, and that no output
 * replaces any. Start at the end. */
#include <sys/stat.h>

#include "formats/onnx/file.h"

enum { COMPARED_AT_ONCE = 8 * 1024 * 1024 };

static sg_status check_spared(const sg_batch *batch, const char *path, sg_error *err) {
    if (!sg_batch_replaces(batch, path)) return SG_OK;
    return SG_FAIL(err, SG_ERR_INVALID, "%s holds the model's weights; write elsewhere", path);
}

static bool hold_the_same(const sg_storage *a, const sg_storage *b) {
    if (a->length != b->length) return false;
    for (size_t done = 0; done < a->length; done += COMPARED_AT_ONCE) {
        size_t size = a->length - done < COMPARED_AT_ONCE ? a->length - done : COMPARED_AT_ONCE;
        if (memcmp(a->bytes + done, b->bytes + done, size) != 0) return false;
        sg_storage_page_out(a);
        sg_storage_page_out(b);
    }
    return true;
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

/* Another model may need what is there, so it is never replaced. */
static sg_status check_place(const sg_onnx_data *data, const char *path, const char *model_path,
                             sg_error *err) {
    struct stat status;
    sg_onnx_path real;
    if (is_usable_link(data, path, model_path)) return SG_OK;
    if (has_link(path, model_path) ||
        (realpath(path, real.text) && strcmp(real.text, data->real_path) == 0))
        return SG_FAIL(err, SG_ERR_INVALID,
                       "%s: expected the model's external data here, not a link; write to "
                       "another folder",
                       path);
    if (lstat(path, &status) != 0) return SG_OK;
    sg_storage *other = NULL;
    SG_TRY(sg_storage_map(path, &other, err));
    bool is_same = hold_the_same(other, data->content);
    sg_storage_free(other);
    if (is_same) return SG_OK;
    return SG_FAIL(err, SG_ERR_INVALID,
                   "%s: the model's external data belongs here, but the file holds something else",
                   path);
}

/* Two locations may be spellings of one file, and then the batch has it already. */
static sg_status copy_if_missing(const sg_onnx_data *data, const char *path, sg_batch *batch,
                                 sg_error *err) {
    struct stat status;
    if (lstat(path, &status) == 0 || sg_batch_replaces(batch, path)) return SG_OK;
    sg_file *copy = NULL;
    SG_TRY(sg_batch_make_folder(batch, sg_folder_of(path), err));
    SG_TRY(sg_batch_open(batch, path, &copy, err));
    sg_file_put_bulk(copy, data->content, (sg_text){data->content->bytes, data->content->length});
    return sg_file_finish(copy, err);
}

static sg_status place_of(const sg_onnx_file *file, uint32_t index, const char *model_path,
                          sg_onnx_path *place, sg_error *err) {
    return sg_onnx_join_path(sg_folder_of(model_path), sg_strings_get(&file->locations, index),
                             place, err);
}

sg_status sg_onnx_bring_data(const sg_graph *graph, const char *path, sg_batch *batch,
                             sg_error *err) {
    const sg_onnx_file *file = graph->pool->file;
    const sg_onnx_data *data = file->data.items;
    for (uint32_t i = 0; i < file->data.count; i++)
        SG_TRY(check_spared(batch, data[i].real_path, err));
    if (!path || sg_onnx_is_piece(graph)) return SG_OK;
    sg_onnx_path place;
    for (uint32_t i = 0; i < file->data.count; i++) {
        SG_TRY(place_of(file, i, path, &place, err));
        SG_TRY(check_spared(batch, place.text, err));
        SG_TRY(check_place(&data[i], place.text, path, err));
    }
    for (uint32_t i = 0; i < file->data.count; i++) {
        SG_TRY(place_of(file, i, path, &place, err));
        SG_TRY(copy_if_missing(&data[i], place.text, batch, err));
    }
    return SG_OK;
}
