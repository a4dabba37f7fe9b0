/* Finds the tensors whose data lies in other files. A model is not trusted, so those files must be
 * in its folder. */
#include <errno.h>

#include "formats/onnx/tensors.h"

/* Each is mapped, and Linux lets a process have some 65,000 mappings. */
enum { MOST_DATA_FILES = 50000 };

sg_status sg_onnx_join_path(sg_text folder, sg_text location, sg_onnx_path *path, sg_error *err) {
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

bool sg_onnx_lies_in(const char *path, sg_text folder) {
    return strncmp(path, folder.bytes, folder.length) == 0 &&
           (folder.length == 1 || path[folder.length] == '/');
}

/* In a cache such as Hugging Face's, a model and its data are both links into one other folder. */
static bool is_beside_model(const sg_onnx_file *file, const char *real_path) {
    return sg_onnx_lies_in(real_path, sg_text_of(file->folder)) ||
           (file->real_folder && sg_onnx_lies_in(real_path, sg_text_of(file->real_folder)));
}

static sg_status map_data(sg_onnx_file *file, sg_text location, sg_error *err) {
    sg_onnx_path path, real;
    if (!file->folder)
        return SG_FAIL(err, SG_ERR_INVALID, "it has external data, so give the model as a file");
    if (file->data.count == MOST_DATA_FILES)
        return SG_FAIL(err, SG_ERR_INVALID,
                       "expected at most %d files of external data; save the model with one",
                       MOST_DATA_FILES);
    SG_TRY(sg_onnx_join_path(sg_text_of(file->folder), location, &path, err));
    bool is_plain = is_plain_relative(location.bytes, location.length);
    if (is_plain && !realpath(path.text, real.text))
        return SG_FAIL(err, SG_ERR_IO, "%s: cannot read: %s", path.text, strerror(errno));
    if (!is_plain || !is_beside_model(file, real.text))
        return SG_FAIL(
            err, SG_ERR_INVALID,
            "expected external data inside the model's folder, but '%.*s' leads elsewhere",
            SG_SHOWN(location));
    if (!SG_PUSH(file->data, ((sg_onnx_data){0}))) return SG_OUT_OF_MEMORY(err);
    sg_onnx_data *data = &file->data.items[file->data.count - 1];
    data->real_path = strdup(real.text);
    return data->real_path ? sg_storage_map(real.text, &data->content, err) : SG_OUT_OF_MEMORY(err);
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

sg_status sg_onnx_find_place(sg_onnx_file *file, sg_text tensor, sg_onnx_place *out,
                             sg_error *err) {
    sg_text location = setting(tensor, "location");
    if (!location.length) return SG_FAIL(err, SG_ERR_INVALID, "expected a location for its data");
    uint32_t id = sg_strings_find(&file->locations, location);
    if (id == SG_NONE) id = sg_strings_intern(&file->locations, location);
    if (id == SG_NONE) return SG_OUT_OF_MEMORY(err);
    if (id == file->data.count) SG_TRY(map_data(file, sg_strings_get(&file->locations, id), err));

    sg_storage *content = file->data.items[id].content;
    size_t offset = read_size(setting(tensor, "offset"), 0);
    size_t length = read_size(setting(tensor, "length"), 0), needed = sg_onnx_raw_size(tensor);
    size_t stated_end = offset + length;
    /* Otherwise a whole file, whatever it holds, would go along with the result. */
    if (needed == SIZE_MAX && !sg_onnx_could_fill(tensor, length))
        return SG_FAIL(err, SG_ERR_INVALID,
                       "expected a type of known size for its data in '%.*s', or else a length "
                       "that fits its shape",
                       SG_SHOWN(location));
    if (!length) length = content->length - offset;
    if (offset > content->length || length > content->length - offset)
        return SG_FAIL(err, SG_ERR_INVALID,
                       "expected an offset and a length within the %zu bytes of '%.*s'",
                       content->length, SG_SHOWN(location));
    if (needed < length) length = needed;
    *out = (sg_onnx_place){id, offset, offset + length, stated_end};
    return SG_OK;
}

sg_status sg_onnx_find_external(sg_onnx_file *file, sg_text tensor, sg_onnx_extent *out,
                                sg_error *err) {
    sg_onnx_place place;
    SG_TRY(sg_onnx_find_place(file, tensor, &place, err));
    sg_storage *content = file->data.items[place.file].content;
    const char *start = content->length ? content->bytes + place.start : "";
    *out = (sg_onnx_extent){content, {start, place.end - place.start}};
    return SG_OK;
}
