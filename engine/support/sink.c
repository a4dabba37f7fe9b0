#include "support/sink.h"

#include <errno.h>

enum { STREAM_BUFFER_SIZE = 64 * 1024, FIRST_MEMORY_SIZE = 256 };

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
