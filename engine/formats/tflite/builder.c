#include "formats/tflite/builder.h"

enum { FIRST_CAPACITY = 512, WIDEST_NUMBER = 8 };

/* Gives zeroed room in front of the bytes so far, or NULL. */
static char *make_room(sg_flat_builder *b, size_t size) {
    if (!b->has_failed && (!b->block || size > b->capacity - b->size)) {
        size_t capacity = 2 * b->size + size + FIRST_CAPACITY;
        char *block = malloc(capacity);
        if (block && b->block)
            memcpy(block + capacity - b->size, b->block + b->capacity - b->size, b->size);
        free(b->block);
        b->block = block;
        b->capacity = capacity;
        b->has_failed = !block;
    }
    if (b->has_failed) return NULL;
    b->size += size;
    return memset(b->block + b->capacity - b->size, 0, size);
}

/* So that what comes next, with that size, starts at a multiple of `alignment`. */
static void align(sg_flat_builder *b, size_t size, size_t alignment) {
    make_room(b, -(b->size + size) & (alignment - 1));
}

static sg_flat_ref put_bytes(sg_flat_builder *b, const void *bytes, size_t size, size_t alignment) {
    align(b, size, alignment);
    char *room = make_room(b, size);
    if (room && size) memcpy(room, bytes, size);
    return (sg_flat_ref)b->size;
}

static sg_flat_ref put_number(sg_flat_builder *b, int64_t bits, size_t size) {
    return put_bytes(b, &bits, size, size);
}

static sg_flat_ref put_offset(sg_flat_builder *b, sg_flat_ref target) {
    align(b, SG_FLAT_OFFSET_SIZE, SG_FLAT_OFFSET_SIZE);
    return put_number(b, (int64_t)b->size + SG_FLAT_OFFSET_SIZE - target, SG_FLAT_OFFSET_SIZE);
}

static bool is_offset(const sg_flat_field *field) {
    return field->is_vector || field->kind >= SG_FLAT_STRING;
}

void sg_flat_set(sg_flat_draft *draft, uint32_t slot, int64_t value) {
    draft->values[slot] = value;
    draft->is_set &= ~(1U << slot);
    if (value != draft->layout->fields[slot].fallback) draft->is_set |= 1U << slot;
}

/* Equal ones are written once. */
static sg_flat_ref put_vtable(sg_flat_builder *b, const uint16_t *vtable) {
    uint32_t id = sg_strings_intern(&b->vtables, (sg_text){(const char *)vtable, vtable[0]});
    if (id < b->vtable_refs.count) return b->vtable_refs.items[id];
    sg_flat_ref ref = put_bytes(b, vtable, vtable[0], sizeof *vtable);
    if (id == SG_NONE || !SG_PUSH(b->vtable_refs, ref)) b->has_failed = true;
    return ref;
}

/* The widest fields go last, which needs the least padding. */
static void put_fields(sg_flat_builder *b, const sg_flat_draft *draft, sg_flat_ref *places) {
    for (size_t size = WIDEST_NUMBER; size; size /= 2) {
        for (uint32_t slot = 0; slot < draft->layout->count; slot++) {
            const sg_flat_field *field = &draft->layout->fields[slot];
            if (!(draft->is_set >> slot & 1) ||
                size != (is_offset(field) ? SG_FLAT_OFFSET_SIZE : field->size))
                continue;
            places[slot] = is_offset(field) ? put_offset(b, draft->values[slot])
                                            : put_number(b, draft->values[slot], size);
        }
    }
}

sg_flat_ref sg_flat_put_table(sg_flat_builder *b, const sg_flat_draft *draft) {
    sg_flat_ref places[SG_FLAT_MOST_SLOTS] = {0};
    align(b, 0, SG_FLAT_OFFSET_SIZE);
    sg_flat_ref end = (sg_flat_ref)b->size;
    put_fields(b, draft, places);
    sg_flat_ref table = put_number(b, 0, SG_FLAT_OFFSET_SIZE);
    uint16_t vtable[2 + SG_FLAT_MOST_SLOTS] = {2 * sizeof *vtable, (uint16_t)(table - end)};
    for (uint32_t slot = 0; slot < draft->layout->count; slot++) {
        if (!places[slot]) continue;
        vtable[0] = (uint16_t)((slot + 3) * sizeof *vtable);
        vtable[slot + 2] = (uint16_t)(table - places[slot]);
    }
    int32_t distance = (int32_t)(put_vtable(b, vtable) - table);
    if (!b->has_failed) memcpy(b->block + b->capacity - table, &distance, sizeof distance);
    return table;
}

sg_flat_ref sg_flat_put_tables(sg_flat_builder *b, const sg_flat_refs *tables) {
    for (uint32_t i = tables->count; i-- > 0;) put_offset(b, tables->items[i]);
    return put_number(b, tables->count, SG_FLAT_OFFSET_SIZE);
}

sg_flat_ref sg_flat_put_vector(sg_flat_builder *b, const void *items, size_t count,
                               size_t item_size) {
    put_bytes(b, items, count * item_size,
              item_size > SG_FLAT_OFFSET_SIZE ? item_size : SG_FLAT_OFFSET_SIZE);
    return put_number(b, (int64_t)count, SG_FLAT_OFFSET_SIZE);
}

sg_flat_ref sg_flat_put_string(sg_flat_builder *b, sg_text text) {
    if (!text.bytes) return 0;
    align(b, text.length + 1, SG_FLAT_OFFSET_SIZE);
    make_room(b, 1);
    return sg_flat_put_vector(b, text.bytes, text.length, 1);
}

sg_flat_ref sg_flat_put_text(sg_flat_builder *b, const sg_flat_field *field, sg_text text) {
    if (!text.bytes || field->kind == SG_FLAT_STRING) return sg_flat_put_string(b, text);
    align(b, text.length, SG_FLAT_ALIGNMENT);
    return sg_flat_put_vector(b, text.bytes, text.length, 1);
}

static sg_flat_ref copy_tables(sg_flat_builder *b, sg_flat_vector tables,
                               const sg_flat_layout *layout) {
    sg_flat_refs copies = {0};
    if (!SG_RESERVE(copies, tables.count)) b->has_failed = true;
    for (; !b->has_failed && copies.count < tables.count; copies.count++)
        copies.items[copies.count] =
            sg_flat_copy(b, sg_flat_table_at(tables, copies.count), layout);
    sg_flat_ref ref = sg_flat_put_tables(b, &copies);
    free(copies.items);
    return ref;
}

static int64_t copy_field(sg_flat_builder *b, const char *table, const sg_flat_layout *layout,
                          uint32_t slot) {
    const sg_flat_field *field = &layout->fields[slot];
    if (!is_offset(field)) return sg_flat_whole(table, layout, slot);
    if (field->kind == SG_FLAT_UNION && !sg_flat_whole(table, layout, slot - 1)) return 0;
    if (field->kind == SG_FLAT_STRING || field->size == 1)
        return sg_flat_put_text(b, field, sg_flat_text(table, slot));
    if (!field->is_vector)
        return sg_flat_copy(b, sg_flat_table(table, slot),
                            sg_flat_inner_layout(table, layout, slot));
    sg_flat_vector list = sg_flat_list(table, slot);
    return field->layout ? copy_tables(b, list, field->layout)
                         : sg_flat_put_vector(b, list.items, list.count, field->size);
}

sg_flat_draft sg_flat_copy_fields(sg_flat_builder *b, const char *table,
                                  const sg_flat_layout *layout, uint32_t skipped) {
    sg_flat_draft draft = {.layout = layout};
    for (uint32_t slot = 0; slot < layout->count; slot++)
        if (!(skipped >> slot & 1) && layout->fields[slot].kind && sg_flat_place(table, slot))
            sg_flat_set(&draft, slot, copy_field(b, table, layout, slot));
    return draft;
}

sg_flat_ref sg_flat_copy(sg_flat_builder *b, const char *table, const sg_flat_layout *layout) {
    if (!table) return 0;
    if (!layout || sg_flat_is_newer(table, layout)) {
        b->needs_original = true;
        return b->original ? b->original - table : 0;
    }
    sg_flat_draft draft = sg_flat_copy_fields(b, table, layout, 0);
    return sg_flat_put_table(b, &draft);
}

sg_text sg_flat_finish(sg_flat_builder *b, sg_flat_ref root, const char identifier[4]) {
    align(b, (size_t)2 * SG_FLAT_OFFSET_SIZE, SG_FLAT_ALIGNMENT);
    put_bytes(b, identifier, SG_FLAT_OFFSET_SIZE, 1);
    put_offset(b, root);
    return b->has_failed ? (sg_text){0} : (sg_text){b->block + b->capacity - b->size, b->size};
}

void sg_flat_release(sg_flat_builder *b) {
    free(b->block);
    free(b->vtable_refs.items);
    sg_strings_release(&b->vtables);
    *b = (sg_flat_builder){0};
}
