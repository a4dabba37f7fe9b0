/* Whole numbers to and from text, the same in every locale. */
#ifndef SG_NUMBER_H
#define SG_NUMBER_H

#include "support/array.h"
#include "support/text.h"

typedef struct {
    char bytes[20];
} sg_digits;

/* The result is held by `digits`. */
static inline sg_text sg_number_text(uint64_t number, sg_digits *digits) {
    char *end = digits->bytes + sizeof digits->bytes, *start = end;
    do {
        *--start = (char)('0' + number % 10);
        number /= 10;
    } while (number);
    return (sg_text){start, (size_t)(end - start)};
}

static inline bool sg_is_digit(char c) { return c >= '0' && c <= '9'; }

/* Takes the next run of digits out of `text`, along with whatever precedes it, so that it reads
 * "7", "(7L, 8)" and "[7,8]" alike. Gives SG_NONE at the end; a huge number gives SG_NONE - 1. */
static inline uint32_t sg_number_next(sg_text *text) {
    while (text->length && !sg_is_digit(*text->bytes)) *text = sg_text_after(*text, 1);
    if (!text->length) return SG_NONE;
    uint64_t number = 0;
    for (; text->length && sg_is_digit(*text->bytes); *text = sg_text_after(*text, 1)) {
        number = number * 10 + (uint64_t)(*text->bytes - '0');
        if (number >= SG_NONE) number = SG_NONE - 1;
    }
    return (uint32_t)number;
}

/* Gives SG_NONE unless `text` is a number of 0 or more, as sg_number_next reads it. */
static inline uint32_t sg_number_read(sg_text text) {
    if (!text.length || !sg_is_digit(*text.bytes)) return SG_NONE;
    uint32_t number = sg_number_next(&text);
    return text.length == 0 || sg_text_is(text, "L") ? number : SG_NONE;
}

#endif
