#include "formats/onnx/used_data.h"

enum { COMPARED_AT_ONCE = 256 * 1024 };

static size_t least(size_t a, size_t b) { return a < b ? a : b; }
static size_t most(size_t a, size_t b) { return a > b ? a : b; }

static sg_status add_places(sg_onnx_file *file, sg_message_kind kind, sg_text message,
                            sg_onnx_uses *uses, sg_error *err) {
    if (kind == SG_TENSOR && sg_onnx_is_external(message)) {
        sg_onnx_place place;
        SG_TRY(sg_onnx_find_place(file, message, &place, err));
        return SG_PUSH(uses->places, place) ? SG_OK : SG_OUT_OF_MEMORY(err);
    }
    for (sg_field field; sg_wire_next(&message, &field);) {
        sg_message_kind inner = sg_onnx_inner_kind(kind, field.tag);
        if (inner != SG_NO_MESSAGE) SG_TRY(add_places(file, inner, field.content, uses, err));
    }
    return SG_OK;
}

static int compare_places(const void *left, const void *right) {
    const sg_onnx_place *a = left, *b = right;
    if (a->file != b->file) return a->file < b->file ? -1 : 1;
    return (a->start > b->start) - (a->start < b->start);
}

/* All the locations that lead to one file share its places, since they may share its copy too.
 * `paths` gets the real paths, and `by_path` the use of each. */
static bool group_places(const sg_onnx_file *file, sg_onnx_uses *uses, sg_strings *paths,
                         sg_onnx_use *by_path) {
    const sg_onnx_data *data = file->data.items;
    sg_onnx_place *places = uses->places.items;
    for (uint32_t i = 0; i < uses->places.count; i++) {
        uint32_t location = places[i].file;
        uses->by_file[location].source = data[location].content;
        places[i].file = sg_strings_intern(paths, sg_text_of(data[location].real_path));
        if (places[i].file == SG_NONE) return false;
        by_path[places[i].file].source = data[location].content;
    }
    if (places) qsort(places, uses->places.count, sizeof *places, compare_places);
    for (uint32_t i = 0; i < uses->places.count; i++) {
        sg_onnx_use *use = &by_path[places[i].file];
        if (!use->count++) use->places = &places[i];
        use->length = most(use->length, most(places[i].end, places[i].stated_end));
    }
    for (uint32_t i = 0; i < file->data.count; i++)
        if (uses->by_file[i].source)
            uses->by_file[i] = by_path[sg_strings_find(paths, sg_text_of(data[i].real_path))];
    return true;
}

sg_status sg_onnx_find_uses(sg_onnx_file *file, const char *path, sg_onnx_uses *uses,
                            sg_error *err) {
    sg_storage *model = NULL;
    SG_TRY(sg_storage_map(path, &model, err));
    sg_status status =
        add_places(file, SG_MODEL, (sg_text){model->bytes, model->length}, uses, err);
    sg_storage_free(model);
    SG_TRY(status);
    sg_strings paths = {0};
    sg_onnx_use *by_path = SG_ALLOCATE(sg_onnx_use, file->data.count);
    uses->by_file = SG_ALLOCATE(sg_onnx_use, file->data.count);
    bool ok = by_path && uses->by_file && group_places(file, uses, &paths, by_path);
    free(by_path);
    sg_strings_release(&paths);
    return ok ? SG_OK : SG_OUT_OF_MEMORY(err);
}

void sg_onnx_release_uses(sg_onnx_uses *uses) {
    free(uses->by_file);
    free(uses->places.items);
}

static sg_text stretch(const sg_storage *storage, size_t start, size_t end) {
    return start < end ? (sg_text){storage->bytes + start, end - start} : (sg_text){"", 0};
}

static sg_status compare(sg_onnx_use use, const sg_storage *other, char *copies, bool *is_same,
                         sg_error *err) {
    char *ours = copies, *theirs = copies + COMPARED_AT_ONCE;
    size_t done = 0;
    for (const sg_onnx_place *place = use.places; place < use.places + use.count; place++) {
        for (done = most(done, place->start); *is_same && done < place->end;) {
            size_t end = least(place->end, done + COMPARED_AT_ONCE);
            SG_TRY(sg_storage_read(use.source, stretch(use.source, done, end), ours, err));
            SG_TRY(sg_storage_read(other, stretch(other, done, end), theirs, err));
            *is_same = memcmp(ours, theirs, end - done) == 0;
            done = end;
        }
    }
    return SG_OK;
}

sg_status sg_onnx_has_used(sg_onnx_use use, const sg_storage *other, bool *out, sg_error *err) {
    char *copies = malloc((size_t)2 * COMPARED_AT_ONCE);
    *out = other->length >= use.length;
    sg_status status = copies ? compare(use, other, copies, out, err) : SG_OUT_OF_MEMORY(err);
    free(copies);
    return status;
}

static void fill_gap(const sg_storage *old, size_t start, size_t end, sg_file *copy) {
    size_t old_end = old ? most(start, least(end, old->length)) : start;
    if (start < old_end) sg_file_put_bulk(copy, old, stretch(old, start, old_end));
    sg_file_put_zeros(copy, end - old_end);
}

bool sg_onnx_copy_used(sg_onnx_use use, const sg_storage *old, sg_file *copy) {
    size_t done = 0, copied = 0;
    for (const sg_onnx_place *place = use.places; place < use.places + use.count; place++) {
        size_t start = most(done, place->start), end = most(done, place->end);
        fill_gap(old, done, start, copy);
        sg_file_put_bulk(copy, use.source, stretch(use.source, start, end));
        copied += end - start;
        done = end;
    }
    fill_gap(old, done, most(use.length, old ? old->length : 0), copy);
    return copied == use.source->length;
}
