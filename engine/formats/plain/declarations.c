/* The type, the elements and the quantization of a value, to and from its declaration. */
#include "formats/plain/file.h"

sg_text sg_plain_part_of(sg_text declaration, sg_plain_part part) {
    sg_text rest = sg_atom_entries(declaration);
    for (sg_plain_part skipped = 0; skipped < part; skipped++) sg_atom_next(&rest);
    return sg_atom_next(&rest);
}

sg_type sg_plain_type_of(sg_text declaration) {
    sg_text shape = sg_plain_part_of(declaration, SG_PLAIN_SHAPE);
    sg_type type = {.dtype = sg_dtype_find(sg_plain_part_of(declaration, SG_PLAIN_DTYPE)),
                    .has_shape = shape.length > 0};
    for (sg_text rest = sg_atom_entries(shape); rest.length; type.shape.rank++) {
        sg_item size;
        bool is_fixed = sg_atom_read(sg_atom_next(&rest), &size) == SG_ITEM_INT;
        type.shape.sizes[type.shape.rank] = is_fixed ? size.whole : -1;
        if (!is_fixed && !sg_text_is(size.text, "?")) type.symbols[type.shape.rank] = size.text;
    }
    return type;
}

static void copy_parts(sg_text declaration, sg_plain_part first, sg_plain_part end, sg_sink *sink) {
    for (sg_plain_part part = first; part < end; part++)
        sg_atom_put_entry(sink, sg_plain_part_of(declaration, part));
}

static void put_shape(const sg_type *type, sg_sink *sink) {
    sg_atom_start_list(sink);
    for (uint32_t axis = 0; axis < type->shape.rank; axis++) {
        size_t start = sg_atom_start_entry(sink);
        sg_text symbol = type->symbols[axis];
        if (type->shape.sizes[axis] >= 0)
            sg_atom_put_whole(sink, type->shape.sizes[axis]);
        else
            sg_atom_put_string(sink, symbol.length ? symbol : sg_text_of("?"));
        sg_atom_end_entry(sink, start);
    }
}

void sg_plain_encode_type(const sg_type *type, sg_text old, sg_sink *sink) {
    sg_atom_start_list(sink);
    sg_atom_put_entry(sink, sg_text_of(sg_dtype_name(type->dtype)));
    size_t start = sg_atom_start_entry(sink);
    if (type->has_shape) put_shape(type, sink);
    sg_atom_end_entry(sink, start);
    copy_parts(old, SG_PLAIN_ELEMENTS, SG_PLAIN_PART_COUNT, sink);
}

static sg_status read_weight(const sg_pool *pool, sg_text stored, sg_tensor **out, sg_error *err) {
    (void)pool;
    sg_text elements = sg_plain_part_of(stored, SG_PLAIN_ELEMENTS);
    sg_type type = sg_plain_type_of(stored);
    *out = NULL;
    return elements.length ? sg_atom_read_elements(elements, type.dtype, &type.shape, out, err)
                           : SG_OK;
}

const sg_stored_tensors sg_plain_stored_tensors = {sg_plain_type_of, read_weight};

static sg_status read_row(sg_text list, sg_dtype dtype, sg_tensor **out, sg_error *err) {
    sg_shape shape = {1, {(int64_t)sg_atom_count(list)}};
    return list.length ? sg_atom_read_elements(list, dtype, &shape, out, err) : SG_OK;
}

static int64_t whole_or_zero(sg_text atom) {
    sg_item item = {0};
    if (atom.length) sg_atom_read(atom, &item);
    return item.whole;
}

static sg_status read_quantization(const sg_pool *pool, sg_text declaration, sg_quantization *out,
                                   sg_error *err) {
    (void)pool;
    out->axis = whole_or_zero(sg_plain_part_of(declaration, SG_PLAIN_AXIS));
    out->block_size = whole_or_zero(sg_plain_part_of(declaration, SG_PLAIN_BLOCK_SIZE));
    SG_TRY(read_row(sg_plain_part_of(declaration, SG_PLAIN_SCALES), SG_FLOAT64, &out->scales, err));
    return read_row(sg_plain_part_of(declaration, SG_PLAIN_ZERO_POINTS), SG_INT64,
                    &out->zero_points, err);
}

static void put_row(const sg_tensor *tensor, sg_sink *sink) {
    size_t start = sg_atom_start_entry(sink);
    sg_atom_put_elements(sink, tensor);
    sg_atom_end_entry(sink, start);
}

static void encode_quantization(const sg_quantization *given, sg_text declaration, sg_sink *sink) {
    sg_atom_start_list(sink);
    copy_parts(declaration, SG_PLAIN_DTYPE, SG_PLAIN_SCALES, sink);
    put_row(given->scales, sink);
    put_row(given->zero_points, sink);
    size_t start = sg_atom_start_entry(sink);
    if (given->scales->count > 1) sg_atom_put_whole(sink, given->axis);
    sg_atom_end_entry(sink, start);
}

const sg_declared_quantization sg_plain_quantization = {read_quantization, encode_quantization};
