#include "formats/onnx/wire.h"

#include <errno.h>
#include <pb_decode.h>
#include <pb_encode.h>

enum { MOST_VARINT_SIZE = 10, LEAST_UNCOPIED_SIZE = 4096 };

static pb_istream_t stream_of(sg_text text) {
    return pb_istream_from_buffer((const pb_byte_t *)text.bytes, text.length);
}

static pb_wire_type_t type_of(uint32_t tag) { return (pb_wire_type_t)(tag & 7); }

static sg_text unread(sg_text text, const pb_istream_t *stream) {
    return sg_text_after(text, text.length - stream->bytes_left);
}

/* The wire types that open and close a group, an old way to nest fields. nanopb lacks them. */
enum { GROUP_START = 3, GROUP_END = 4 };

static bool skip_group(pb_istream_t *stream) {
    for (size_t depth = 1; depth;) {
        uint32_t tag;
        if (!pb_decode_varint32(stream, &tag) || tag < SG_VARINT(1)) return false;
        if ((tag & 7) == GROUP_START)
            depth++;
        else if ((tag & 7) == GROUP_END)
            depth--;
        else if (!pb_skip_field(stream, type_of(tag)))
            return false;
    }
    return true;
}

static bool skip_field(pb_istream_t *stream, uint32_t tag) {
    return (tag & 7) == GROUP_START ? skip_group(stream) : pb_skip_field(stream, type_of(tag));
}

/* Nearly every field has one byte for its tag, and one or two for its number or its length.
 * Setting up a stream for those took half the time of a whole run. */
static bool read_short_field(sg_text *message, sg_field *field) {
    const uint8_t *bytes = (const uint8_t *)message->bytes;
    if (message->length < 2 || bytes[0] > INT8_MAX || bytes[0] < SG_VARINT(1)) return false;
    size_t start = 2, number = bytes[1];
    if (number > INT8_MAX) {
        if (message->length < 3 || bytes[2] > INT8_MAX) return false;
        number = (number & INT8_MAX) | (size_t)bytes[start++] << 7;
    }
    bool is_number = type_of(bytes[0]) == PB_WT_VARINT;
    size_t length = is_number ? start : start + number;
    if (!(is_number || type_of(bytes[0]) == PB_WT_STRING) || length > message->length) return false;
    sg_text whole = {message->bytes, length};
    *field = (sg_field){bytes[0], number, sg_text_after(whole, is_number ? 1 : start), whole};
    *message = sg_text_after(*message, length);
    return true;
}

/* Inlined, it would make the short fields pay for its frame. */
__attribute__((noinline)) static bool read_any_field(sg_text *message, sg_field *field) {
    pb_istream_t stream = stream_of(*message);
    uint64_t number = 0;
    uint32_t tag;
    if (!pb_decode_varint32(&stream, &tag) || tag < SG_VARINT(1)) return false;
    pb_wire_type_t type = type_of(tag);
    if (type == PB_WT_STRING && !pb_decode_varint(&stream, &number)) return false;
    sg_text content = unread(*message, &stream);
    bool ok = type == PB_WT_VARINT   ? pb_decode_varint(&stream, &number)
              : type == PB_WT_STRING ? pb_read(&stream, NULL, number)
                                     : skip_field(&stream, tag);
    if (!ok) return false;
    content.length -= stream.bytes_left;
    *field =
        (sg_field){tag, number, content, {message->bytes, message->length - stream.bytes_left}};
    *message = unread(*message, &stream);
    return true;
}

bool sg_wire_next(sg_text *message, sg_field *field) {
    return message->length && (read_short_field(message, field) || read_any_field(message, field));
}

sg_field sg_wire_find(sg_text message, uint32_t tag) {
    sg_field found = {0};
    for (sg_field field; sg_wire_next(&message, &field);)
        if (field.tag == tag) found = field;
    return found;
}

bool sg_numbers_next(sg_numbers *numbers, uint64_t *number) {
    for (sg_field field; !numbers->run.length;) {
        if (!sg_wire_next(&numbers->message, &field)) return false;
        if (field.tag == numbers->tag || field.tag == SG_BYTES(numbers->tag >> 3))
            numbers->run = field.content;
    }
    pb_istream_t stream = stream_of(numbers->run);
    pb_wire_type_t type = type_of(numbers->tag);
    *number = 0;
    bool ok = type == PB_WT_VARINT
                  ? pb_decode_varint(&stream, number)
                  : pb_read(&stream, (pb_byte_t *)number, type == PB_WT_32BIT ? 4 : 8);
    numbers->run = unread(numbers->run, &stream);
    return ok;
}

void sg_put_stored(sg_message *message, const sg_storage *storage, sg_text bytes) {
    if (bytes.length < LEAST_UNCOPIED_SIZE)
        sg_sink_put_stored(&message->own, storage, bytes);
    else if (SG_PUSH(message->long_texts, ((sg_long_text){message->own.length, bytes, storage})))
        message->long_size += bytes.length;
    else
        message->own.failure = ENOMEM;
}

void sg_put_raw(sg_message *message, sg_text text) {
    if (text.length < LEAST_UNCOPIED_SIZE)
        sg_sink_put(&message->own, text);
    else
        sg_put_stored(message, NULL, text);
}

static sg_text encode_varint(uint64_t number, pb_byte_t buffer[MOST_VARINT_SIZE]) {
    pb_ostream_t stream = pb_ostream_from_buffer(buffer, MOST_VARINT_SIZE);
    pb_encode_varint(&stream, number);
    return (sg_text){(const char *)buffer, stream.bytes_written};
}

static void put_varint(sg_message *message, uint64_t number) {
    pb_byte_t buffer[MOST_VARINT_SIZE];
    sg_sink_put(&message->own, encode_varint(number, buffer));
}

void sg_put_number(sg_message *message, uint32_t tag, uint64_t number) {
    put_varint(message, tag);
    if (type_of(tag) == PB_WT_32BIT)
        sg_sink_put(&message->own, (sg_text){(const char *)&number, sizeof(uint32_t)});
    else
        put_varint(message, number);
}

void sg_put_text(sg_message *message, uint32_t tag, sg_text text) {
    sg_put_number(message, tag, text.length);
    sg_put_raw(message, text);
}

void sg_put_all_but(sg_message *message, sg_text source, uint32_t tag) {
    for (sg_field field; sg_wire_next(&source, &field);)
        if (field.tag != tag) sg_put_raw(message, field.whole);
}

sg_opening sg_put_open(sg_message *message, uint32_t tag) {
    put_varint(message, tag);
    return (sg_opening){message->own.length, sg_message_size(message), message->long_texts.count};
}

/* The length goes in front of the content, which moves up to make room. */
void sg_put_close(sg_message *message, sg_opening opening) {
    pb_byte_t buffer[MOST_VARINT_SIZE];
    sg_text length = encode_varint(sg_message_size(message) - opening.size, buffer);
    size_t moved = message->own.length - opening.place;
    sg_sink_put(&message->own, length);
    if (message->own.failure) return;
    char *start = message->own.bytes + opening.place;
    memmove(start + length.length, start, moved);
    memcpy(start, length.bytes, length.length);
    for (uint32_t i = opening.long_texts; i < message->long_texts.count; i++)
        message->long_texts.items[i].place += length.length;
}

static void write_message(const sg_message *message, sg_sink *sink) {
    sg_text own = sg_sink_text(&message->own);
    size_t written = 0;
    for (uint32_t i = 0; i < message->long_texts.count; i++) {
        sg_long_text long_text = message->long_texts.items[i];
        sg_sink_put(sink, (sg_text){own.bytes + written, long_text.place - written});
        sg_sink_put_stored(sink, long_text.storage, long_text.text);
        written = long_text.place;
    }
    sg_sink_put(sink, sg_text_after(own, written));
}

void sg_message_finish(sg_message *message, sg_sink *sink) {
    if (sink && message->own.failure) {
        sink->failure = message->own.failure;
        sink->unreadable = message->own.unreadable;
    }
    if (sink) sg_access_narrow(&sink->access, message->own.access);
    if (sink && !sink->failure) write_message(message, sink);
    sg_sink_release(&message->own);
    free(message->long_texts.items);
    *message = (sg_message){0};
}
