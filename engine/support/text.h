/* Borrowed bytes with a length, since names in files may hold any character, even NUL. */
#ifndef SG_TEXT_H
#define SG_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

typedef struct {
    const char *bytes; /* NULL if there is no text, which is not the same as empty text. */
    size_t length;
} sg_text;

/* The two arguments for a "%.*s" in a message, which has no room for a very long name. */
#define SG_SHOWN(text) (int)((text).length < 120 ? (text).length : 120), (text).bytes

static inline sg_text sg_text_of(const char *string) {
    return (sg_text){string, string ? strlen(string) : 0};
}

static inline bool sg_text_equal(sg_text a, sg_text b) {
    return a.length == b.length && a.bytes && b.bytes && memcmp(a.bytes, b.bytes, a.length) == 0;
}

/* Orders by bytes, whatever the locale. */
static inline int sg_text_compare(sg_text a, sg_text b) {
    size_t shared = a.length < b.length ? a.length : b.length;
    int order = shared ? memcmp(a.bytes, b.bytes, shared) : 0;
    return order ? order : (a.length > b.length) - (a.length < b.length);
}

static inline bool sg_text_is(sg_text text, const char *string) {
    return sg_text_equal(text, sg_text_of(string));
}

/* What follows the first `count` bytes. */
static inline sg_text sg_text_after(sg_text text, size_t count) {
    return (sg_text){text.bytes + count, text.length - count};
}

static inline bool sg_text_starts_with(sg_text text, const char *start) {
    size_t length = strlen(start);
    return text.length >= length && sg_text_is((sg_text){text.bytes, length}, start);
}

static inline bool sg_text_ends_with(sg_text text, const char *end) {
    size_t length = strlen(end);
    return text.length >= length && sg_text_is(sg_text_after(text, text.length - length), end);
}

static inline sg_text sg_text_after_byte_order_mark(sg_text text) {
    static const char mark[] = "\xEF\xBB\xBF";
    return sg_text_starts_with(text, mark) ? sg_text_after(text, strlen(mark)) : text;
}

static inline sg_text sg_text_after_spaces(sg_text text) {
    while (text.length && *text.bytes && strchr(" \t\r\n", *text.bytes))
        text = sg_text_after(text, 1);
    return text;
}

#endif
