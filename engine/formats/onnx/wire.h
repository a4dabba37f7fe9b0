/* Protobuf's wire format: fields read where they lie, and written without copying the large ones.
 * This is the only door to nanopb. */
#ifndef SG_WIRE_H
#define SG_WIRE_H

#include "support/sink.h"

/* A tag is a field's number and its wire type. So a known field of the wrong type is simply an
 * unknown one, as protobuf has it. */
#define SG_VARINT(number) ((number) << 3 | 0)
#define SG_FIXED64(number) ((number) << 3 | 1)
#define SG_BYTES(number) ((number) << 3 | 2)
#define SG_FIXED32(number) ((number) << 3 | 5)

typedef struct {
    uint32_t tag;
    uint64_t number; /* Of a varint. */
    sg_text content; /* What follows the tag and any length. */
    sg_text whole;
} sg_field;

/* Takes the next field off the front of a message. It gives false at the end, and at a broken
 * field, which it leaves there. */
bool sg_wire_next(sg_text *message, sg_field *field);

/* The last field with the tag, or a zeroed one. */
sg_field sg_wire_find(sg_text message, uint32_t tag);

/* Goes through a repeated field of numbers, packed or not. Start with the first two members. */
typedef struct {
    sg_text message;
    uint32_t tag; /* That of one number by itself. */
    sg_text run;
} sg_numbers;

/* A fixed number is given as its bits. */
bool sg_numbers_next(sg_numbers *numbers, uint64_t *number);

/* A message being written. A zeroed one is empty, and failures are left in `own`. */
typedef struct {
    size_t place; /* In `own`. */
    sg_text text;
    const sg_storage *storage; /* Has the text, or is NULL. */
} sg_long_text;

typedef struct {
    sg_sink own;
    SG_ARRAY(sg_long_text) long_texts; /* Not copied, so they must outlast the message. */
    size_t long_size;                  /* The sum of their lengths. */
} sg_message;

typedef struct {
    size_t place, size;
    uint32_t long_texts;
} sg_opening;

static inline size_t sg_message_size(const sg_message *message) {
    return message->own.length + message->long_size;
}

void sg_put_raw(sg_message *message, sg_text text);
void sg_put_stored(sg_message *message, const sg_storage *storage, sg_text bytes); /* As raw. */
void sg_put_number(sg_message *message, uint32_t tag, uint64_t number); /* By the tag's type. */
void sg_put_text(sg_message *message, uint32_t tag, sg_text text);

/* Puts all the fields of `source` but those with the tag. */
void sg_put_all_but(sg_message *message, sg_text source, uint32_t tag);

/* What is put between these two is the content of a field. */
sg_opening sg_put_open(sg_message *message, uint32_t tag);
void sg_put_close(sg_message *message, sg_opening opening);

/* Writes the message, or passes on its failure, and releases it. `sink` may be NULL. */
void sg_message_finish(sg_message *message, sg_sink *sink);

#endif
