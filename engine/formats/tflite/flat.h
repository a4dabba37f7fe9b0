/* Reads FlatBuffers, by layouts that describe each table. sg_flat_survey checks a whole file, and
 * the other functions take its word. A table is the address of its first byte, or NULL if it is
 * absent; all fields of an absent table are absent too. */
#ifndef SG_FLAT_H
#define SG_FLAT_H

#include "support/array.h"
#include "support/error.h"

enum { SG_FLAT_OFFSET_SIZE = 4, SG_FLAT_MOST_SLOTS = 32 };

typedef enum {
    SG_FLAT_RETIRED, /* Its slot is no longer read. */
    SG_FLAT_BOOL,
    SG_FLAT_SIGNED,
    SG_FLAT_UNSIGNED,
    SG_FLAT_FLOAT,
    SG_FLAT_STRING,
    SG_FLAT_TABLE,
    SG_FLAT_UNION /* A table whose layout is chosen by the tag in the slot before. */
} sg_flat_kind;

typedef struct sg_flat_layout sg_flat_layout;

typedef struct {
    const sg_flat_layout *const *by_tag;
    uint32_t count;
} sg_flat_choices;

typedef struct {
    const char *name;
    sg_flat_kind kind;
    uint8_t size; /* Of the field, or of each item of a vector. */
    bool is_vector;
    bool names_subgraphs; /* Its numbers are the indices of such. */
    int32_t fallback;     /* The value of a number that is absent. */
    const sg_flat_layout *layout;
    const sg_flat_choices *choices;
    const char *const *names; /* For an enumeration, by number. Ends with NULL. */
} sg_flat_field;

struct sg_flat_layout {
    const char *name;
    const sg_flat_field *fields; /* By slot. */
    uint32_t count;
};

typedef struct {
    const char *items; /* NULL if it is absent. */
    uint32_t count;
} sg_flat_vector;

/* What a survey has seen. */
typedef struct {
    size_t end;               /* Of the last byte that a known field leads to. */
    bool has_unknown;         /* A field or a tag is newer than the layouts... */
    const char *newer_layout; /* ...and this is the first that has one outside the options. */
} sg_flat_findings;

/* Checks that all which the layouts lead to lies in the file. `bulk` is the layout of the tables
 * whose vectors may be shared without limit. `options` has the unions among its fields whose tables
 * are options. */
sg_status sg_flat_survey(sg_text file, const sg_flat_layout *root, const sg_flat_layout *bulk,
                         const sg_flat_layout *options, sg_flat_findings *out, sg_error *err);

static inline uint64_t sg_flat_bits(const char *place, size_t size) {
    uint64_t bits = 0;
    memcpy(&bits, place, size);
    return bits;
}

static inline const char *sg_flat_follow(const char *offset) {
    return offset ? offset + sg_flat_bits(offset, SG_FLAT_OFFSET_SIZE) : NULL;
}

static inline const char *sg_flat_vtable(const char *table) {
    return table - (int32_t)sg_flat_bits(table, SG_FLAT_OFFSET_SIZE);
}

static inline uint32_t sg_flat_slot_count(const char *table) {
    return table ? (uint32_t)sg_flat_bits(sg_flat_vtable(table), 2) / 2 - 2 : 0;
}

/* Where the field is, or NULL. */
static inline const char *sg_flat_place(const char *table, uint32_t slot) {
    if (!table || slot >= sg_flat_slot_count(table)) return NULL;
    uint64_t offset = sg_flat_bits(sg_flat_vtable(table) + 2 * ((size_t)slot + 2), 2);
    return offset ? table + offset : NULL;
}

/* A whole number of that field's type. */
int64_t sg_flat_whole_at(const char *place, const sg_flat_field *field);

static inline int64_t sg_flat_whole(const char *table, const sg_flat_layout *layout,
                                    uint32_t slot) {
    const char *place = sg_flat_place(table, slot);
    return place ? sg_flat_whole_at(place, &layout->fields[slot]) : layout->fields[slot].fallback;
}

static inline const char *sg_flat_table(const char *table, uint32_t slot) {
    return sg_flat_follow(sg_flat_place(table, slot));
}

static inline sg_flat_vector sg_flat_list(const char *table, uint32_t slot) {
    const char *start = sg_flat_table(table, slot);
    if (!start) return (sg_flat_vector){0};
    return (sg_flat_vector){start + SG_FLAT_OFFSET_SIZE,
                            (uint32_t)sg_flat_bits(start, SG_FLAT_OFFSET_SIZE)};
}

/* A string, or a vector of bytes. */
static inline sg_text sg_flat_text(const char *table, uint32_t slot) {
    sg_flat_vector bytes = sg_flat_list(table, slot);
    return (sg_text){bytes.items, bytes.count};
}

static inline const char *sg_flat_table_at(sg_flat_vector tables, uint32_t index) {
    return sg_flat_follow(tables.items + (size_t)index * SG_FLAT_OFFSET_SIZE);
}

static inline int32_t sg_flat_int_at(sg_flat_vector numbers, uint32_t index) {
    return (int32_t)sg_flat_bits(numbers.items + (size_t)index * sizeof(int32_t), sizeof(int32_t));
}

/* The layout of the table in that slot, which may be a union's; NULL if its tag is not known. */
const sg_flat_layout *sg_flat_inner_layout(const char *table, const sg_flat_layout *layout,
                                           uint32_t slot);

/* Whether the table itself has a field that is newer than its layout, which may be NULL. */
bool sg_flat_is_newer(const char *table, const sg_flat_layout *layout);

#endif
