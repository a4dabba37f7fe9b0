/* Checks what a file says of one value, and makes its declaration. Start at the end. */
#include "formats/plain/reader.h"

enum { NAME, DTYPE, SHAPE, QUANTIZATION, CONSTANT, ELEMENTS, OUTER, KEY_COUNT };

static const char *const input_keys[] = {"name",     "dtype",    "shape", "quantization",
                                         "constant", "elements", "outer", NULL};
static const char *const output_keys[] = {"name", "dtype", "shape", "quantization", NULL};
static const char *const quantization_keys[] = {"scales", "zero_points", "axis", "block_size",
                                                NULL};

static sg_status put_single(sg_plain_reader *reader, const sg_branch *branch) {
    sg_text text = sg_tree_text(&reader->tree, branch);
    if (branch->type == SG_JSON_OBJECT || branch->type == SG_JSON_ARRAY)
        return sg_tree_refuse(&reader->tree, branch, "a number, a string, true, false or null");
    if (branch->type == SG_JSON_NUMBER && text.length > SG_ATOM_MOST_DIGITS)
        return sg_tree_refuse(&reader->tree, branch, "a shorter number");
    if (branch->type == SG_JSON_STRING)
        sg_atom_put_string(&reader->scratch, text);
    else
        sg_sink_put(&reader->scratch, sg_text_is(text, "null") ? sg_text_of(SG_ATOM_NULL) : text);
    return SG_OK;
}

sg_status sg_plain_put_atom(sg_plain_reader *reader, const sg_branch *branch) {
    if (branch->type != SG_JSON_ARRAY) return put_single(reader, branch);
    sg_atom_start_list(&reader->scratch);
    for (const sg_branch *entry = NULL; (entry = sg_branch_next(branch, entry));) {
        size_t start = sg_atom_start_entry(&reader->scratch);
        SG_TRY(put_single(reader, entry));
        sg_atom_end_entry(&reader->scratch, start);
    }
    return SG_OK;
}

sg_status sg_plain_keep_scratch(sg_plain_reader *reader, uint32_t *id) {
    sg_sink *scratch = &reader->scratch;
    *id = scratch->failure ? SG_NONE
                           : sg_strings_intern(&reader->pool->strings, sg_sink_text(scratch));
    scratch->length = 0;
    return *id == SG_NONE ? SG_OUT_OF_MEMORY(reader->tree.err) : SG_OK;
}

sg_status sg_plain_read_flag(const sg_tree *tree, const sg_branch *branch, bool *flag) {
    sg_text word = branch ? sg_tree_text(tree, branch) : sg_text_of("false");
    *flag = sg_text_is(word, "true");
    if (*flag || sg_text_is(word, "false"))
        return sg_tree_expect(tree, branch, SG_JSON_WORD, "true or false");
    return sg_tree_refuse(tree, branch, "true or false");
}

/* It accepts NULL. */
static sg_status check_whole(const sg_tree *tree, const sg_branch *branch, int64_t least,
                             int64_t most, const char *what) {
    sg_item item;
    if (!branch || (branch->type == SG_JSON_NUMBER &&
                    sg_atom_read(sg_tree_text(tree, branch), &item) == SG_ITEM_INT &&
                    item.whole >= least && item.whole <= most))
        return SG_OK;
    return sg_tree_refuse(tree, branch, what);
}

static sg_status check_type(const sg_tree *tree, const sg_branch *dtype, const sg_branch *shape) {
    if (dtype && (dtype->type != SG_JSON_STRING || !sg_dtype_find(sg_tree_text(tree, dtype))))
        return sg_tree_refuse(tree, dtype, "a type such as \"float32\"");
    SG_TRY(sg_tree_expect(tree, shape, SG_JSON_ARRAY, "a list of sizes"));
    if (sg_branch_count(shape) > SG_MOST_RANK) {
        sg_error_set(tree->err, SG_ERR_INVALID, "expected at most %d sizes", SG_MOST_RANK);
        return sg_tree_locate(tree, shape);
    }
    for (const sg_branch *size = NULL; (size = sg_branch_next(shape, size));) {
        sg_text name = sg_tree_text(tree, size);
        if (size->type != SG_JSON_STRING || !name.length || (uint8_t)*name.bytes < ' ')
            SG_TRY(check_whole(tree, size, 0, INT64_MAX, "a size of 0 or more, a name or \"?\""));
    }
    return SG_OK;
}

/* `parts` are those of a declaration. */
static sg_status check_quantization(const sg_tree *tree, const sg_branch *const *parts) {
    const sg_branch *scales = parts[SG_PLAIN_SCALES], *zeros = parts[SG_PLAIN_ZERO_POINTS];
    uint32_t count = sg_branch_count(scales);
    if (scales->type != SG_JSON_ARRAY || !count)
        return sg_tree_refuse(tree, scales, "a list of one or more scales");
    for (const sg_branch *scale = NULL; (scale = sg_branch_next(scales, scale));)
        SG_TRY(sg_tree_expect(tree, scale, SG_JSON_NUMBER, "a scale"));
    if (zeros && (zeros->type != SG_JSON_ARRAY || sg_branch_count(zeros) != count))
        return sg_tree_refuse(tree, zeros, "a list with a zero point for each scale");
    for (const sg_branch *zero = NULL; (zero = sg_branch_next(zeros, zero));)
        SG_TRY(check_whole(tree, zero, INT64_MIN, INT64_MAX, "a whole number"));
    if (!parts[SG_PLAIN_AXIS] && (count > 1 || parts[SG_PLAIN_BLOCK_SIZE]))
        return sg_tree_refuse(tree, scales, "an \"axis\" beside several scales or a block size");
    int64_t rank = parts[SG_PLAIN_SHAPE] ? sg_branch_count(parts[SG_PLAIN_SHAPE]) : SG_MOST_RANK;
    SG_TRY(check_whole(tree, parts[SG_PLAIN_AXIS], 0, rank - 1, "an axis of the value, from 0"));
    return check_whole(tree, parts[SG_PLAIN_BLOCK_SIZE], 1, INT64_MAX, "a size of 1 or more");
}

static sg_status check_elements(const sg_tree *tree, const sg_branch *elements, sg_stated stated) {
    sg_type type = sg_plain_type_of(stated.declaration);
    SG_TRY(sg_tree_expect(tree, elements, SG_JSON_ARRAY, "a list of numbers"));
    sg_tensor *tensor = NULL;
    sg_status status;
    if (!stated.stored_weight.bytes || !sg_dtype_fits_tensor(type.dtype) || !type.has_shape)
        status = SG_FAIL(tree->err, SG_ERR_INVALID,
                         "expected elements only for a constant with a shape and a numeric type");
    else if (sg_shape_count(&type.shape) != sg_branch_count(elements))
        status = SG_FAIL(tree->err, SG_ERR_INVALID, "expected as many elements as the shape has");
    else
        status = sg_plain_stored_tensors.read(NULL, stated.stored_weight, &tensor, tree->err);
    sg_tensor_free(tensor);
    return status == SG_OK ? SG_OK : sg_tree_locate(tree, elements);
}

static sg_status declare(sg_plain_reader *reader, const sg_branch *const *parts, sg_text *out) {
    sg_atom_start_list(&reader->scratch);
    for (sg_plain_part part = 0; part < SG_PLAIN_PART_COUNT; part++) {
        size_t start = sg_atom_start_entry(&reader->scratch);
        if (parts[part]) SG_TRY(sg_plain_put_atom(reader, parts[part]));
        sg_atom_end_entry(&reader->scratch, start);
    }
    uint32_t id;
    SG_TRY(sg_plain_keep_scratch(reader, &id));
    *out = sg_strings_get(&reader->pool->strings, id);
    return SG_OK;
}

sg_status sg_plain_read_value(sg_plain_reader *reader, const sg_branch *value, sg_plain_place place,
                              const sg_branch **name, sg_stated *stated) {
    const sg_tree *tree = &reader->tree;
    const sg_branch *given[KEY_COUNT] = {value->type == SG_JSON_STRING ? value : NULL};
    if (!given[NAME])
        SG_TRY(sg_tree_fields(tree, value, place.is_input ? "an input" : "an output",
                              place.is_input ? input_keys : output_keys, 1, given));
    *name = given[NAME];
    const sg_branch *parts[SG_PLAIN_PART_COUNT] = {given[DTYPE], given[SHAPE], given[ELEMENTS],
                                                   given[OUTER]};
    SG_TRY(check_type(tree, given[DTYPE], given[SHAPE]));
    SG_TRY(check_whole(tree, given[OUTER], 0, (int64_t)place.outer_count - 1,
                       "the position of an input of the node around it, from 0"));
    if (given[QUANTIZATION]) {
        SG_TRY(sg_tree_fields(tree, given[QUANTIZATION], "a quantization", quantization_keys, 1,
                              &parts[SG_PLAIN_SCALES]));
        SG_TRY(check_quantization(tree, parts));
    }
    bool is_constant;
    SG_TRY(sg_plain_read_flag(tree, given[CONSTANT], &is_constant));
    SG_TRY(declare(reader, parts, &stated->declaration));
    if (is_constant) stated->stored_weight = stated->declaration;
    if (place.is_input && !is_constant) stated->binding = SG_LISTED;
    return given[ELEMENTS] ? check_elements(tree, given[ELEMENTS], *stated) : SG_OK;
}
