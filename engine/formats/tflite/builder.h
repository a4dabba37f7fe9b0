/* Builds a FlatBuffer from its end to its start, since an offset can only point forward. A zeroed
 * builder is empty. If memory runs out it sets `has_failed`, so check only at the end. */
#ifndef SG_FLAT_BUILDER_H
#define SG_FLAT_BUILDER_H

#include "formats/tflite/flat.h"
#include "support/intern.h"

enum { SG_FLAT_ALIGNMENT = 16 };

/* How far before the end of the FlatBuffer something starts; 0 for nothing. It is negative for what
 * the caller will write after that end. */
typedef int64_t sg_flat_ref;
typedef SG_ARRAY(sg_flat_ref) sg_flat_refs;

typedef struct {
    char *block; /* The bytes so far are its last. */
    size_t size, capacity;
    bool has_failed;
    sg_strings vtables;
    sg_flat_refs vtable_refs;

    /* Nothing says which bytes belong to a table that is newer than its layout. So a copy of one
     * only points into its file, which the caller must then write just after the end. */
    const char *original;
    bool needs_original;
} sg_flat_builder;

/* The fields of a table that is yet to be written. Zero all but its layout. */
typedef struct {
    const sg_flat_layout *layout;
    uint32_t is_set; /* A bit for each slot. */
    int64_t values[SG_FLAT_MOST_SLOTS];
} sg_flat_draft;

/* For the bits of a number, or a reference. Nothing, or the field's default, makes it absent. */
void sg_flat_set(sg_flat_draft *draft, uint32_t slot, int64_t value);

sg_flat_ref sg_flat_put_table(sg_flat_builder *builder, const sg_flat_draft *draft);
sg_flat_ref sg_flat_put_tables(sg_flat_builder *builder, const sg_flat_refs *tables);
sg_flat_ref sg_flat_put_vector(sg_flat_builder *builder, const void *items, size_t count,
                               size_t item_size);
sg_flat_ref sg_flat_put_string(sg_flat_builder *builder, sg_text text); /* Nothing for no text. */

/* Also for a vector of bytes, which may hold anything, and so gets the widest alignment. */
sg_flat_ref sg_flat_put_text(sg_flat_builder *builder, const sg_flat_field *field, sg_text text);

/* A draft with copies of the table's known fields, but for those in `skipped`, a bit for each. */
sg_flat_draft sg_flat_copy_fields(sg_flat_builder *builder, const char *table,
                                  const sg_flat_layout *layout, uint32_t skipped);

/* `layout` is NULL for a table of an unknown kind. */
sg_flat_ref sg_flat_copy(sg_flat_builder *builder, const char *table, const sg_flat_layout *layout);

/* Gives all the bytes, whose count is a multiple of SG_FLAT_ALIGNMENT. The builder owns them. */
sg_text sg_flat_finish(sg_flat_builder *builder, sg_flat_ref root, const char identifier[4]);

void sg_flat_release(sg_flat_builder *builder);

#endif
