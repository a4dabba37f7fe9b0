#include "support/sink.h"

#include <errno.h>
#include <stdlib.h>

enum { STREAM_BUFFER_SIZE = 64 * 1024, FIRST_MEMORY_SIZE = 256, FETCHED_AT_ONCE = 256 * 1024 };

static void write_through(sg_sink *sink, sg_text text) {
    if (fwrite(text.bytes, 1, text.length, sink->stream) != text.length ||
        fflush(sink->stream) != 0)
        sink->failure = errno;
}

void sg_sink_flush(sg_sink *sink) {
    if (!sink->failure && sink->length) write_through(sink, sg_sink_text(sink));
    sink->length = 0;
}

void sg_sink_overflow(sg_sink *sink, sg_text text) {
    if (sink->stream) sg_sink_flush(sink);
    if (sink->failure || !text.length) return;
    if (sink->stream && text.length >= STREAM_BUFFER_SIZE) { /* Such as a weight. */
        write_through(sink, text);
        return;
    }
    size_t needed = sink->length + text.length;
    if (needed >= sink->capacity) {
        size_t capacity =
            needed + sink->length + (sink->stream ? STREAM_BUFFER_SIZE : FIRST_MEMORY_SIZE);
        char *bytes = realloc(sink->bytes, capacity);
        if (!bytes) {
            sink->failure = ENOMEM;
            return;
        }
        sink->bytes = bytes;
        sink->capacity = capacity;
    }
    memcpy(sink->bytes + sink->length, text.bytes, text.length);
    sink->length = needed;
}

static void blame(sg_sink *sink, const sg_storage *storage, sg_status status) {
    if (status == SG_OK) return;
    sink->failure = status == SG_ERR_MEMORY ? ENOMEM : EIO;
    sink->unreadable = status == SG_ERR_MEMORY ? NULL : storage;
}

void sg_sink_add_source(sg_sink *sink, const sg_storage *storage) {
    sg_error err;
    sg_access_narrow(&sink->access, storage->access);
    if (storage == sink->source) return;
    sink->source = storage;
    if (!sink->failure) blame(sink, storage, sg_storage_check(storage, &err));
}

bool sg_sink_fetch(sg_sink *sink, const sg_storage *storage, sg_text bytes, char *copy) {
    sg_error err;
    if (!sink->failure) blame(sink, storage, sg_storage_read(storage, bytes, copy, &err));
    return !sink->failure;
}

void sg_sink_put_stored(sg_sink *sink, const sg_storage *storage, sg_text bytes) {
    if (sink->is_discarded) return;
    if (!sg_storage_maps(storage, bytes)) {
        sg_sink_put(sink, bytes);
        return;
    }
    size_t most = bytes.length < FETCHED_AT_ONCE ? bytes.length : FETCHED_AT_ONCE;
    char *copy = malloc(most + 1);
    if (!copy && !sink->failure) sink->failure = ENOMEM;
    while (copy && bytes.length) {
        size_t size = bytes.length < most ? bytes.length : most;
        if (!sg_sink_fetch(sink, storage, (sg_text){bytes.bytes, size}, copy)) break;
        sg_sink_put(sink, (sg_text){copy, size});
        bytes = sg_text_after(bytes, size);
    }
    free(copy);
}

sg_status sg_sink_check(const sg_sink *sink, sg_error *err) {
    if (!sink->unreadable) return sink->failure ? SG_OUT_OF_MEMORY(err) : SG_OK;
    SG_TRY(sg_storage_check(sink->unreadable, err));
    return SG_FAIL(err, SG_ERR_IO, "cannot read the weights: %s", strerror(sink->failure));
}

void sg_sink_release(sg_sink *sink) {
    free(sink->bytes);
    *sink = (sg_sink){0};
}

void sg_sink_real(sg_sink *sink, double number, int digits) {
    char text[40];
    snprintf(text, sizeof text, "%.*g", digits, number);
    /* The locale chooses the decimal mark, which may have several bytes. */
    size_t whole = strspn(text, "-+0123456789e"), mark = strcspn(text + whole, "0123456789");
    sg_sink_put(sink, (sg_text){text, whole});
    if (mark) sg_sink_print(sink, ".");
    sg_sink_print(sink, text + whole + mark);
}
