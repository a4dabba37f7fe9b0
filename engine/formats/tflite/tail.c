/* Places and writes the *tail*: the data of the buffers, which follows the FlatBuffer. If a table
 * is newer than the schema, the tail starts with a copy of the original file. */
#include "formats/tflite/writer.h"

#define MOST_NEAR_BYTES ((size_t)INT32_MAX - SG_TFLITE_MOST_TABLE_BYTES)

/* Data that follows the FlatBuffer of its file is no part of that. */
static sg_text original_of(const sg_tflite_tail *tail) {
    const sg_tflite_file *file = tail->file;
    sg_text original = sg_tflite_content(file);
    original.length = tail->holds_original ? original.length - file->appendix.length : 0;
    sg_flat_vector buffers = sg_flat_list(file->model, TFL_MODEL_BUFFERS);
    for (uint32_t i = 0; original.length && i < buffers.count; i++) {
        sg_text data = file->buffers.items[i];
        bool is_outer =
            data.bytes != sg_flat_text(sg_flat_table_at(buffers, i), TFL_BUFFER_DATA).bytes;
        if (is_outer && data.bytes < original.bytes + original.length)
            original.length = (size_t)(data.bytes - original.bytes);
    }
    return original;
}

static sg_text key_of(const sg_text *bytes) {
    return (sg_text){(const char *)bytes, sizeof *bytes};
}

static sg_tflite_data place(sg_tflite_tail *tail, const sg_storage *storage, sg_text bytes) {
    if (!tail->data.count) tail->size = tail->original_size = original_of(tail).length;
    size_t offset = (uintptr_t)bytes.bytes - (uintptr_t)tail->file->content->bytes;
    if (offset < tail->original_size && bytes.length <= tail->original_size - offset &&
        offset % SG_FLAT_ALIGNMENT == 0 && sg_tflite_is_extent(tail->file, bytes))
        return (sg_tflite_data){storage, bytes, (int64_t)offset, true};
    size_t position = tail->size + SG_FLAT_OFFSET_SIZE;
    position += -position % SG_FLAT_ALIGNMENT;
    tail->size = position + bytes.length;
    return (sg_tflite_data){storage, bytes, (int64_t)position, false};
}

sg_flat_ref sg_tflite_put_buffer(sg_flat_builder *builder, sg_tflite_tail *tail,
                                 const sg_storage *storage, sg_text bytes) {
    sg_flat_draft draft = {.layout = &sg_tflite_Buffer};
    if (!bytes.length) return sg_flat_put_table(builder, &draft);
    uint32_t id = sg_strings_intern(&tail->keys, key_of(&bytes));
    if (id == tail->data.count && SG_RESERVE(tail->data, 1)) {
        sg_tflite_data placed = place(tail, storage, bytes);
        tail->data.items[tail->data.count++] = placed;
    }
    if (id >= tail->data.count) {
        builder->has_failed = true;
        return 0;
    }
    sg_tflite_data data = tail->data.items[id];
    if (data.is_in_original || (size_t)data.position + bytes.length <= MOST_NEAR_BYTES) {
        sg_flat_set(&draft, TFL_BUFFER_DATA, SG_FLAT_OFFSET_SIZE - data.position);
    } else {
        tail->goes_far = true;
        sg_flat_set(&draft, TFL_BUFFER_OFFSET, (int64_t)tail->start + data.position);
        sg_flat_set(&draft, TFL_BUFFER_SIZE, (int64_t)bytes.length);
    }
    return sg_flat_put_table(builder, &draft);
}

static void put_zeros(sg_sink *sink, size_t count) {
    static const char zeros[4096];
    for (size_t size; count; count -= size)
        sg_sink_put(sink, (sg_text){zeros, size = count < sizeof zeros ? count : sizeof zeros});
}

/* The weights that the new model does not use there are blanked, so that a piece gives none away.
 */
static size_t write_original(const sg_tflite_tail *tail, sg_sink *sink) {
    const sg_tflite_file *file = tail->file;
    const sg_text original = original_of(tail);
    sg_text rest = original;
    for (uint32_t i = 0; i < file->extents.count; i++) {
        sg_text data = file->extents.items[i];
        size_t before = (size_t)(data.bytes - rest.bytes);
        if (before + data.length > rest.length) break;
        uint32_t id = sg_strings_find(&tail->keys, key_of(&data));
        if (id != SG_NONE && tail->data.items[id].is_in_original) continue;
        sg_sink_put_stored(sink, file->content, (sg_text){rest.bytes, before});
        put_zeros(sink, data.length);
        rest = sg_text_after(rest, before + data.length);
    }
    sg_sink_put_stored(sink, file->content, rest);
    return original.length;
}

size_t sg_tflite_write_tail(const sg_tflite_tail *tail, sg_sink *sink) {
    size_t written = write_original(tail, sink);
    for (uint32_t i = 0; i < tail->data.count; i++) {
        sg_tflite_data data = tail->data.items[i];
        if (data.is_in_original) continue;
        uint32_t length = (uint32_t)data.bytes.length;
        put_zeros(sink, (size_t)data.position - sizeof length - written);
        sg_sink_put(sink, (sg_text){(const char *)&length, sizeof length});
        if (data.storage) sg_sink_add_source(sink, data.storage);
        sg_sink_put_stored(sink, data.storage, data.bytes);
        written = (size_t)data.position + data.bytes.length;
    }
    return written;
}

void sg_tflite_release_tail(sg_tflite_tail *tail) {
    sg_strings_release(&tail->keys);
    free(tail->data.items);
}
