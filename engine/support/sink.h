/* Where a writer puts its bytes: memory, or a stream by way of a buffer. A zeroed sink collects
 * in memory. After a failure it drops what it is given, so writers need check only at the end. */
#ifndef SG_SINK_H
#define SG_SINK_H

#include <stdio.h>

#include "support/number.h"

typedef struct {
    char *bytes;
    size_t length, capacity;
    FILE *stream; /* Borrowed; NULL to keep everything in `bytes`. */
    int failure;  /* The errno of the first failure, or 0. */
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
