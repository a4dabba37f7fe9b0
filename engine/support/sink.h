/* Where a writer puts its bytes: memory, or a stream by way of a buffer. A zeroed sink collects
 * in memory. After a failure it drops what it is given, so writers need check only at the end. */
#ifndef SG_SINK_H
#define SG_SINK_H

#include <stdio.h>

#include "support/number.h"
#include "support/storage.h"

typedef struct {
    char *bytes;
    size_t length, capacity;
    FILE *stream;                 /* Borrowed; NULL to keep everything in `bytes`. */
    bool is_discarded;            /* The stream is /dev/null, so no weight need be read for it. */
    int failure;                  /* The errno of the first failure, or 0. */
    const sg_storage *source;     /* Borrowed: the last that was added. */
    const sg_storage *unreadable; /* Borrowed: the source that has caused that failure, if any. */
    sg_access access;             /* Those who may read all its sources. */
} sg_sink;

/* The slow half of sg_sink_put. */
void sg_sink_overflow(sg_sink *sink, sg_text text);

static inline void sg_sink_put(sg_sink *sink, sg_text text) {
    if (text.length >= sink->capacity - sink->length) {
        sg_sink_overflow(sink, text);
    } else if (text.length) {
        memcpy(sink->bytes + sink->length, text.bytes, text.length);
        sink->length += text.length;
    }
}

static inline void sg_sink_print(sg_sink *sink, const char *string) {
    sg_sink_put(sink, sg_text_of(string));
}

static inline void sg_sink_number(sg_sink *sink, uint64_t number) {
    sg_digits digits;
    sg_sink_put(sink, sg_number_text(number, &digits));
}

/* Notes that the sink gets bytes of this storage, and fails if their file has changed. */
void sg_sink_add_source(sg_sink *sink, const sg_storage *storage);

/* Puts bytes of the storage, in little memory however many they are. */
void sg_sink_put_stored(sg_sink *sink, const sg_storage *storage, sg_text bytes);

/* Copies bytes of the storage, or else leaves the failure in the sink and gives false. */
bool sg_sink_fetch(sg_sink *sink, const sg_storage *storage, sg_text bytes, char *copy);

/* Reports a source that could not be read. Of any other failure, it reports a lack of memory. */
sg_status sg_sink_check(const sg_sink *sink, sg_error *err);

/* A finite number with at most so many significant digits, in any locale. */
void sg_sink_real(sg_sink *sink, double number, int digits);

/* What a sink in memory holds. */
static inline sg_text sg_sink_text(const sg_sink *sink) {
    return (sg_text){sink->bytes ? sink->bytes : "", sink->length};
}

/* Hands the buffer to the stream, and the stream's own to the system. */
void sg_sink_flush(sg_sink *sink);

void sg_sink_release(sg_sink *sink);

#endif
