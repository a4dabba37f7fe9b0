/* The survey recurses along the layouts, none of which holds itself. */
#include "formats/tflite/flat.h"

/* Tables and vectors may be shared, so a small file could stand for a vast one. */
enum { MOST_GROWTH = 64 };

int64_t sg_flat_whole_at(const char *place, const sg_flat_field *field) {
    uint64_t bits = sg_flat_bits(place, field->size), sign = 1ULL << (8 * field->size - 1);
    return (int64_t)(field->kind == SG_FLAT_SIGNED ? (bits ^ sign) - sign : bits);
}

const sg_flat_layout *sg_flat_inner_layout(const char *table, const sg_flat_layout *layout,
                                           uint32_t slot) {
    const sg_flat_choices *choices = layout->fields[slot].choices;
    if (!choices) return layout->fields[slot].layout;
    int64_t tag = sg_flat_whole(table, layout, slot - 1);
    return tag < choices->count ? choices->by_tag[tag] : NULL;
}

bool sg_flat_is_newer(const char *table, const sg_flat_layout *layout) {
    for (uint32_t slot = layout ? layout->count : 0; slot < sg_flat_slot_count(table); slot++)
        if (sg_flat_place(table, slot)) return true;
    return !layout;
}

typedef struct {
    sg_text file;
    const sg_flat_layout *bulk, *options;
    size_t allowance; /* The bytes that may still be visited. */
    sg_flat_findings *found;
    sg_error *err;
} surveyor;

static bool claim(surveyor *s, int64_t start, uint64_t size) {
    if (start < 0 || (uint64_t)start > s->file.length || size > s->file.length - (uint64_t)start)
        return false;
    if ((uint64_t)start + size > s->found->end) s->found->end = (uint64_t)start + size;
    return true;
}

static int64_t read_at(const surveyor *s, int64_t start, size_t size) {
    return (int64_t)sg_flat_bits(s->file.bytes + start, size);
}

static int64_t follow(const surveyor *s, int64_t offset) {
    return offset + read_at(s, offset, SG_FLAT_OFFSET_SIZE);
}

static sg_status fail(const surveyor *s, const char *what, int64_t start) {
    if ((uint64_t)start >= s->file.length)
        return SG_FAIL(s->err, SG_ERR_INVALID,
                       "expected the %s at byte %lld, but the file has only %zu; it is cut short "
                       "or broken",
                       what, (long long)start, s->file.length);
    return SG_FAIL(s->err, SG_ERR_INVALID, "the %s at byte %lld is cut short or broken", what,
                   (long long)start);
}

static sg_status spend(surveyor *s, uint64_t size) {
    if (size > s->allowance)
        return SG_FAIL(s->err, SG_ERR_INVALID,
                       "expected its shared tables to stand for at most %d times its size",
                       MOST_GROWTH);
    s->allowance -= size;
    return SG_OK;
}

static sg_status survey_table(surveyor *s, int64_t start, const sg_flat_layout *layout,
                              bool is_options);

static sg_status survey_vector(surveyor *s, int64_t start, const sg_flat_field *field,
                               bool is_bulk) {
    int64_t first = start + SG_FLAT_OFFSET_SIZE, size = field->is_vector ? field->size : 1;
    if (!claim(s, start, SG_FLAT_OFFSET_SIZE)) return fail(s, field->name, start);
    int64_t count = read_at(s, start, SG_FLAT_OFFSET_SIZE);
    if (!claim(s, first, (uint64_t)(count * size))) return fail(s, field->name, start);
    if (!is_bulk) SG_TRY(spend(s, (uint64_t)(count * size)));
    for (int64_t i = 0; field->layout && i < count; i++)
        SG_TRY(survey_table(s, follow(s, first + i * size), field->layout, false));
    return SG_OK;
}

static bool claim_vtable(surveyor *s, int64_t table) {
    if (!claim(s, table, SG_FLAT_OFFSET_SIZE)) return false;
    int64_t vtable = table - (int32_t)read_at(s, table, SG_FLAT_OFFSET_SIZE);
    return claim(s, vtable, 2) && read_at(s, vtable, 2) >= 4 &&
           claim(s, vtable, (uint64_t)read_at(s, vtable, 2));
}

static sg_status survey_field(surveyor *s, const char *table, const sg_flat_layout *layout,
                              uint32_t slot) {
    const sg_flat_field *field = &layout->fields[slot];
    const char *place = sg_flat_place(table, slot);
    if (!place || field->kind == SG_FLAT_RETIRED) return SG_OK;
    int64_t start = place - s->file.bytes;
    if (!claim(s, start, field->is_vector ? SG_FLAT_OFFSET_SIZE : field->size))
        return fail(s, layout->name, table - s->file.bytes);
    if (field->is_vector || field->kind == SG_FLAT_STRING)
        return survey_vector(s, follow(s, start), field, layout == s->bulk);
    if (field->kind < SG_FLAT_TABLE) return SG_OK;
    if (field->kind == SG_FLAT_UNION && !sg_flat_whole(table, layout, slot - 1)) return SG_OK;
    return survey_table(s, follow(s, start), sg_flat_inner_layout(table, layout, slot),
                        layout == s->options);
}

/* `layout` is NULL for a union's table whose tag is not known. */
static sg_status survey_table(surveyor *s, int64_t start, const sg_flat_layout *layout,
                              bool is_options) {
    const char *name = layout ? layout->name : "table";
    if (!claim_vtable(s, start)) return fail(s, name, start);
    const char *table = s->file.bytes + start;
    SG_TRY(spend(s, SG_FLAT_OFFSET_SIZE + (uint64_t)sg_flat_slot_count(table)));
    if (sg_flat_is_newer(table, layout)) {
        s->found->has_unknown = true;
        if (!is_options && !s->found->newer_layout) s->found->newer_layout = name;
    }
    for (uint32_t slot = 0; layout && slot < layout->count; slot++)
        SG_TRY(survey_field(s, table, layout, slot));
    return SG_OK;
}

sg_status sg_flat_survey(sg_text file, const sg_flat_layout *root, const sg_flat_layout *bulk,
                         const sg_flat_layout *options, sg_flat_findings *out, sg_error *err) {
    surveyor s = {file, bulk, options, MOST_GROWTH * file.length, out, err};
    *out = (sg_flat_findings){0};
    if (!claim(&s, 0, SG_FLAT_OFFSET_SIZE)) return fail(&s, root->name, 0);
    return survey_table(&s, follow(&s, 0), root, false);
}
