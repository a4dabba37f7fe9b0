#include "support/json_writer.h"

#include <stdio.h>

static void write_escape(sg_sink *sink, unsigned char byte) {
    static const char letters[] = {
        ['"'] = '"', ['\\'] = '\\', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't'};
    static const char hex[] = "0123456789abcdef";
    if (letters[byte])
        sg_sink_put(sink, (sg_text){(char[]){'\\', letters[byte]}, 2});
    else
        sg_sink_put(sink,
                    (sg_text){(char[]){'\\', 'u', '0', '0', hex[byte >> 4], hex[byte & 15]}, 6});
}

/* The length of the UTF-8 sequence at the start of the text, or 0 if it is broken. A surrogate
 * counts as whole. */
static size_t sequence_length(sg_text text) {
    unsigned char lead = (unsigned char)text.bytes[0];
    size_t length = lead > 0xF4 ? 0 : lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : lead >= 0xC2 ? 2 : 0;
    for (size_t i = 1; i < length; i++)
        if (i >= text.length || (text.bytes[i] & 0xC0) != 0x80) return 0;
    unsigned char next = length ? (unsigned char)text.bytes[1] : 0;
    bool is_overlong = (lead == 0xE0 && next < 0xA0) || (lead == 0xF0 && next < 0x90);
    return is_overlong || (lead == 0xF4 && next >= 0x90) ? 0 : length;
}

/* JSON can spell half of a surrogate pair by itself, but UTF-8 cannot. Gives 0 for anything else.
 */
static unsigned lone_surrogate(const char *sequence, size_t length) {
    if (length != 3) return 0;
    unsigned code = (sequence[0] & 0xFU) << 12 | (sequence[1] & 0x3FU) << 6 | (sequence[2] & 0x3FU);
    return code >= 0xD800 && code < 0xE000 ? code : 0;
}

static void write_code(sg_sink *sink, unsigned code) {
    char escape[sizeof "\\uffff"];
    snprintf(escape, sizeof escape, "\\u%04x", code & 0xFFFF);
    sg_sink_print(sink, escape);
}

/* Whether eight bytes are all ASCII that needs no escape. A subtraction sets the top bit of each
 * byte that is below what it takes away. */
static bool are_plain(const char *bytes) {
    const uint64_t each = 0x0101010101010101U;
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    uint64_t quotes = word ^ each * '"', backslashes = word ^ each * '\\';
    return !((word | (word - each * ' ') | (quotes - each) | (backslashes - each)) & each * 0x80);
}

/* How many bytes at the start are known to be plain. Nearly every text is so throughout. */
static size_t plain_length(sg_text text) {
    size_t length = 0, step = sizeof(uint64_t);
    while (length + step <= text.length && are_plain(text.bytes + length)) length += step;
    bool is_near_end = length && length + step > text.length;
    return is_near_end && are_plain(text.bytes + text.length - step) ? text.length : length;
}

void sg_json_escape(sg_sink *sink, sg_text text) {
    size_t written = 0;
    for (size_t i = plain_length(text); i < text.length; i++) {
        unsigned char byte = (unsigned char)text.bytes[i];
        if (byte >= ' ' && byte < 0x80 && byte != '"' && byte != '\\') continue;
        size_t length = byte < 0x80 ? 0 : sequence_length(sg_text_after(text, i));
        unsigned surrogate = lone_surrogate(text.bytes + i, length);
        if (length && !surrogate) {
            i += length - 1;
            continue;
        }
        sg_sink_put(sink, (sg_text){text.bytes + written, i - written});
        if (surrogate) {
            write_code(sink, surrogate);
            i += length - 1;
        } else if (byte < 0x80) {
            write_escape(sink, byte);
        } else {
            sg_sink_print(sink, "\uFFFD"); /* A strategy's reason may be any bytes. */
        }
        written = i + 1;
    }
    sg_sink_put(sink, sg_text_after(text, written));
}

void sg_json_write_string(sg_sink *sink, sg_text text) {
    if (!text.bytes) {
        sg_sink_print(sink, "null");
        return;
    }
    sg_sink_print(sink, "\"");
    sg_json_escape(sink, text);
    sg_sink_print(sink, "\"");
}
