/* Interned strings: equal texts get equal ids, counted from 0. A zeroed table is empty.
 * A string ends in a NUL that its length omits, and stays in place until the table is released. */
#ifndef SG_INTERN_H
#define SG_INTERN_H

#include "support/array.h"
#include "support/text.h"

typedef struct {
    uint32_t hash;
    uint32_t entry; /* The string's id plus one; 0 in an empty slot. */
} sg_string_slot;

typedef struct {
    SG_ARRAY(sg_text) texts;
    SG_ARRAY(char *) blocks;
    char *free_space; /* In the newest block. */
    size_t free_size;
    sg_string_slot *slots;
    size_t slot_count; /* A power of two. */
    uint64_t seed;
} sg_strings;

/* Gives the id of `text`, which is copied if it is new, or SG_NONE if memory runs out. */
uint32_t sg_strings_intern(sg_strings *strings, sg_text text);

/* Interns three texts joined into one. */
uint32_t sg_strings_join(sg_strings *strings, sg_text start, sg_text middle, sg_text end);

/* Gives a new id for bytes that outlast the table. They are not copied, and so need not end in a
 * NUL, and sg_strings_find does not see them. */
uint32_t sg_strings_borrow(sg_strings *strings, sg_text text);

/* Gives SG_NONE if `text` was never interned. */
uint32_t sg_strings_find(const sg_strings *strings, sg_text text);

/* The id SG_NONE gives no text. */
static inline sg_text sg_strings_get(const sg_strings *strings, uint32_t id) {
    return id == SG_NONE ? (sg_text){0} : strings->texts.items[id];
}

void sg_strings_release(sg_strings *strings);

#endif
