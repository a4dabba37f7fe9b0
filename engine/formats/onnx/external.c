/* Tensors whose data lies in other files. A model is not trusted, so those must be in its folder.
 */
#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "formats/onnx/file.h"
#include "support/file.h"

typedef struct {
    char text[PATH_MAX];
} path_buffer;

static sg_status join(sg_text folder, sg_text location, path_buffer *path, sg_error *err) {
    if (folder.length + location.length + 2 > sizeof path->text)
        return SG_FAIL(err, SG_ERR_INVALID, "expected a shorter location than '%.*s'",
                       SG_SHOWN(location));
    snprintf(path->text, sizeof path->text, "%.*s/%.*s", (int)folder.length, folder.bytes,
             (int)location.length, location.bytes);
    return SG_OK;
}

static bool is_plain_relative(const char *location, size_t length) {
    sg_text text = {location, length};
    return length && strlen(location) == length && *location != '/' && !sg_text_is(text, "..") &&
           !sg_text_starts_with(text, "../") && !sg_text_ends_with(text, "/..") &&
           !strstr(location, "/../");
}

static bool lies_in(const char *path, const char *folder) {
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (length == 1 || path[length] == '/');
}

static sg_status map_data(sg_onnx_file *file, sg_text location, sg_error *err) {
    path_buffer path, real;
    if (!file->folder)
        return SG_FAIL(err, SG_ERR_INVALID, "it has external data, so give the model as a file");
    SG_TRY(join(sg_text_of(file->folder), location, &path, err));
    bool is_inside = is_plain_relative(location.bytes, location.length);
    sg_onnx_data data;
    if (is_inside && (!realpath(path.text, real.text) || stat(real.text, &data.status) != 0))
        return SG_FAIL(err, SG_ERR_IO, "%s: cannot read: %s", path.text, strerror(errno));
    if (!is_inside || !lies_in(real.text, file->folder))
        return SG_FAIL(
            err, SG_ERR_INVALID,
            "expected external data inside the model's folder, but '%.*s' leads elsewhere",
            SG_SHOWN(location));
    if (!SG_RESERVE(file->data, 1)) return SG_OUT_OF_MEMORY(err);
    SG_TRY(sg_storage_map(real.text, &data.content, err));
    file->data.items[file->data.count++] = data;
    return SG_OK;
}

static sg_text setting(sg_text tensor, const char *key) {
    sg_text value = {0};
    for (sg_field entry; sg_wire_next(&tensor, &entry);)
        if (entry.tag == TENSOR_EXTERNAL &&
            sg_text_is(sg_wire_find(entry.content, ENTRY_KEY).content, key))
            value = sg_wire_find(entry.content, ENTRY_VALUE).content;
    return value;
}

/* SIZE_MAX if the text is no number. */
static size_t read_size(sg_text text, size_t otherwise) {
    size_t size = 0;
    for (size_t i = 0; i < text.length; i++) {
        if (!sg_is_digit(text.bytes[i]) || size >= SIZE_MAX / 10) return SIZE_MAX;
        size = size * 10 + (size_t)(text.bytes[i] - '0');
    }
    return text.length ? size : otherwise;
}

sg_status sg_onnx_find_external(sg_onnx_file *file, sg_text tensor, sg_onnx_extent *out,
                                sg_error *err) {
    sg_text location = setting(tensor, "location");
    if (!location.length) return SG_FAIL(err, SG_ERR_INVALID, "expected a location for its data");
    uint32_t id = sg_strings_find(&file->locations, location);
    if (id == SG_NONE) id = sg_strings_intern(&file->locations, location);
    if (id == SG_NONE) return SG_OUT_OF_MEMORY(err);
    if (id == file->data.count) SG_TRY(map_data(file, sg_strings_get(&file->locations, id), err));

    sg_storage *content = file->data.items[id].content;
    size_t offset = read_size(setting(tensor, "offset"), 0);
    size_t length = read_size(setting(tensor, "length"), content->length - offset);
    if (offset > content->length || length > content->length - offset)
        return SG_FAIL(err, SG_ERR_INVALID,
                       "expected an offset and a length within the %zu bytes of '%.*s'",
                       content->length, SG_SHOWN(location));
    *out = (sg_onnx_extent){content, {content->length ? content->bytes + offset : "", length}};
    return SG_OK;
}

/* Only a whole model goes on naming its data. */
static bool has_data(const sg_graph *graph) {
    const sg_onnx_file *file = graph->pool->file;
    return graph->source.bytes && file->data.count;
}

static bool is_file_of(const sg_onnx_data *data, const struct stat *status) {
    return data->status.st_dev == status->st_dev && data->status.st_ino == status->st_ino;
}

/* One spelling for a file that need not exist, if its folder does. */
static bool resolve(const char *path, path_buffer *resolved) {
    path_buffer folder, real;
    sg_error err;
    const char *slash = strrchr(path, '/');
    return join(sg_folder_of(path), sg_text_of("."), &folder, &err) == SG_OK &&
           realpath(folder.text, real.text) &&
           join(sg_text_of(real.text), sg_text_of(slash ? slash + 1 : path), resolved, &err) ==
               SG_OK;
}

static sg_status check_spared(const sg_graph *graph, const char *model_path, const char *path,
                              sg_error *err) {
    const sg_onnx_file *file = graph->pool->file;
    struct stat status;
    path_buffer written, copy, real_copy;
    bool exists = stat(path, &status) == 0, is_resolved = resolve(path, &written);
    for (uint32_t i = 0; i < file->data.count; i++) {
        SG_TRY(join(sg_folder_of(model_path), sg_strings_get(&file->locations, i), &copy, err));
        if ((exists && is_file_of(&file->data.items[i], &status)) ||
            (is_resolved && resolve(copy.text, &real_copy) &&
             strcmp(real_copy.text, written.text) == 0))
            return SG_FAIL(err, SG_ERR_INVALID, "%s holds the model's weights; write elsewhere",
                           path);
    }
    return SG_OK;
}

static sg_text bytes_of(const sg_storage *storage) {
    return (sg_text){storage->length ? storage->bytes : "", storage->length};
}

/* Another model may need what is there. */
static sg_status check_same(const sg_onnx_data *data, const char *path, sg_error *err) {
    struct stat status;
    if (lstat(path, &status) != 0 || is_file_of(data, &status)) return SG_OK;
    if (S_ISLNK(status.st_mode))
        return SG_FAIL(err, SG_ERR_INVALID,
                       "%s: expected the model's external data here, not a link", path);
    sg_storage *other = NULL;
    SG_TRY(sg_storage_map(path, &other, err));
    bool is_same = sg_text_equal(bytes_of(other), bytes_of(data->content));
    sg_storage_free(other);
    if (is_same) return SG_OK;
    return SG_FAIL(err, SG_ERR_INVALID,
                   "%s: the model's external data belongs here, but the file holds something else",
                   path);
}

static sg_status copy_if_missing(const sg_onnx_data *data, char *path, size_t folder_length,
                                 sg_error *err) {
    if (access(path, F_OK) == 0) return SG_OK;
    for (char *slash = path + folder_length; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0777); /* If it fails, so does the next step. */
        *slash = '/';
    }
    sg_file copy;
    sg_status status = sg_file_open(&copy, path, err);
    if (status == SG_OK) sg_sink_put(&copy.sink, bytes_of(data->content));
    return sg_file_close(&copy, status, err);
}

static sg_status copy_data(const sg_graph *graph, const char *path, sg_error *err) {
    const sg_onnx_file *file = graph->pool->file;
    sg_text folder = sg_folder_of(path);
    path_buffer target, real;
    SG_TRY(join(folder, sg_text_of("."), &target, err));
    if (realpath(target.text, real.text) && strcmp(real.text, file->folder) == 0) return SG_OK;
    for (uint32_t i = 0; i < file->data.count; i++) {
        sg_text location = sg_strings_get(&file->locations, i);
        SG_TRY(join(folder, location, &target, err));
        SG_TRY(check_same(&file->data.items[i], target.text, err));
    }
    for (uint32_t i = 0; i < file->data.count; i++) {
        SG_TRY(join(folder, sg_strings_get(&file->locations, i), &target, err));
        SG_TRY(copy_if_missing(&file->data.items[i], target.text, folder.length, err));
    }
    return SG_OK;
}

const sg_side_files sg_onnx_external_data = {has_data, check_spared, copy_data};
