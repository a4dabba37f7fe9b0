/* A shape is interned as its rank, the type of any elements, its sizes, and then those elements. */
#include "facts/shape.h"

#include <math.h>

enum { RANK_BYTE, ELEMENTS_BYTE, HEADER_SIZE };

bool sg_size_named(sg_pool *pool, sg_text text, sg_size *size) {
    *size = sg_unknown_size();
    if (!text.length || sg_text_is(text, "?")) return true;
    size->text = sg_strings_intern(&pool->strings, text);
    return size->text != SG_NONE;
}

bool sg_size_is_expression(const sg_pool *pool, sg_size size) {
    return size.text < SG_SIZE_REAL &&
           sg_text_starts_with(sg_strings_get(&pool->strings, size.text), SG_EXPRESSION_MARK);
}

sg_text sg_size_text(const sg_pool *pool, sg_size size) {
    sg_text text = sg_strings_get(&pool->strings, size.text);
    size_t skipped = sg_size_is_expression(pool, size) ? strlen(SG_EXPRESSION_MARK) : 0;
    return (sg_text){text.bytes + skipped, text.length - skipped};
}

static sg_text bytes_of(const sg_size *sizes, uint32_t count) {
    return (sg_text){(const char *)sizes, count * sizeof *sizes};
}

sg_fact sg_shape_intern(sg_pool *pool, sg_shape_view shape) {
    const char header[HEADER_SIZE] = {(char)shape.rank, (char)(shape.elements ? shape.dtype : 0)};
    uint32_t id = sg_strings_join(&pool->facts.shapes, (sg_text){header, HEADER_SIZE},
                                  bytes_of(shape.sizes, shape.rank),
                                  bytes_of(shape.elements, shape.element_count));
    return id == SG_NONE ? SG_NONE : id + 1;
}

sg_fact sg_shape_of_type(sg_pool *pool, const sg_type *type) {
    if (!type->has_shape) return 0;
    sg_size sizes[SG_MOST_RANK];
    for (uint32_t axis = 0; axis < type->shape.rank; axis++) {
        sizes[axis] = sg_size_of(type->shape.sizes[axis]);
        if (type->shape.sizes[axis] < 0 && !sg_size_named(pool, type->symbols[axis], &sizes[axis]))
            return SG_NONE;
    }
    return sg_shape_intern(pool, (sg_shape_view){sizes, .rank = type->shape.rank});
}

sg_shape_view sg_shape_open(const sg_pool *pool, sg_fact shape) {
    sg_text text = pool->facts.shapes.texts.items[shape - 1];
    sg_shape_view view = {(const sg_size *)(text.bytes + HEADER_SIZE),
                          .rank = (uint8_t)text.bytes[RANK_BYTE]};
    if (!text.bytes[ELEMENTS_BYTE]) return view;
    view.dtype = (sg_dtype)text.bytes[ELEMENTS_BYTE];
    view.elements = view.sizes + view.rank;
    view.element_count = (uint32_t)((text.length - HEADER_SIZE) / sizeof(sg_size)) - view.rank;
    return view;
}

bool sg_shape_is_fixed(sg_shape_view shape) {
    for (uint32_t axis = 0; axis < shape.rank; axis++)
        if (!sg_size_is_fixed(shape.sizes[axis])) return false;
    return true;
}

bool sg_shape_is_whole(const sg_pool *pool, sg_shape_view shape) {
    return pool->format->has_symbolic_sizes || sg_shape_is_fixed(shape);
}

bool sg_shapes_have_same_sizes(sg_shape_view a, sg_shape_view b) {
    return sg_text_equal(bytes_of(a.sizes, a.rank), bytes_of(b.sizes, b.rank));
}

bool sg_shapes_may_be_equal(sg_shape_view a, sg_shape_view b) {
    if (a.rank != b.rank) return false;
    for (uint32_t axis = 0; axis < a.rank; axis++)
        if (sg_size_is_fixed(a.sizes[axis]) && sg_size_is_fixed(b.sizes[axis]) &&
            a.sizes[axis].number != b.sizes[axis].number)
            return false;
    return true;
}

static bool says_more(const sg_pool *pool, sg_size size, sg_size other) {
    if (sg_size_is_fixed(other) || size.text == SG_SIZE_UNKNOWN) return false;
    if (sg_size_is_fixed(size) || other.text == SG_SIZE_UNKNOWN) return true;
    return sg_size_is_expression(pool, other) &&
           !sg_text_equal(sg_size_text(pool, size), sg_size_text(pool, other));
}

sg_fact sg_shapes_join(sg_pool *pool, sg_shape_view a, sg_shape_view b) {
    sg_size sizes[SG_MOST_RANK];
    for (uint32_t axis = 0; axis < a.rank; axis++) {
        bool b_says_more = says_more(pool, b.sizes[axis], a.sizes[axis]);
        sizes[axis] = b_says_more ? b.sizes[axis] : a.sizes[axis];
    }
    a.sizes = sizes;
    return sg_shape_intern(pool, a);
}

static void append(sg_fact_text *shown, sg_text text) {
    size_t length = strlen(shown->text);
    snprintf(shown->text + length, sizeof shown->text - length, "%.*s", SG_SHOWN(text));
}

sg_fact_text sg_shape_view_show(const sg_pool *pool, sg_shape_view shape) {
    sg_fact_text shown = {"("};
    for (uint32_t axis = 0; axis < shape.rank; axis++) {
        sg_size size = shape.sizes[axis];
        sg_digits digits;
        if (axis) append(&shown, sg_text_of(", "));
        if (sg_size_is_fixed(size))
            append(&shown, sg_number_text((uint64_t)size.number, &digits));
        else if (size.text == SG_SIZE_UNKNOWN)
            append(&shown, sg_text_of("?"));
        else
            append(&shown, sg_size_text(pool, size));
    }
    append(&shown, sg_text_of(")"));
    return shown;
}

double sg_fact_bytes(const sg_pool *pool, sg_fact fact, sg_dtype dtype) {
    double bytes = sg_dtype_bits(dtype) / 8.0;
    if (!fact || bytes == 0) return NAN;
    sg_shape_view shape = sg_shape_open(pool, fact);
    if (!sg_shape_is_fixed(shape)) return NAN;
    for (uint32_t axis = 0; axis < shape.rank; axis++) bytes *= (double)shape.sizes[axis].number;
    return ceil(bytes);
}
