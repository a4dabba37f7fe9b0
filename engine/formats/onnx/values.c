#include "formats/onnx/values.h"

static const struct {
    const char *name;
    unsigned bits;
} types[] = {
    {NULL, 0},
    {"float32", 32},
    {"uint8", 8},
    {"int8", 8},
    {"uint16", 16},
    {"int16", 16},
    {"int32", 32},
    {"int64", 64},
    {"string", 0},
    {"bool", 8},
    {"float16", 16},
    {"float64", 64},
    {"uint32", 32},
    {"uint64", 64},
    {"complex64", 64},
    {"complex128", 128},
    {"bfloat16", 16},
    {"float8e4m3fn", 8},
    {"float8e4m3fnuz", 8},
    {"float8e5m2", 8},
    {"float8e5m2fnuz", 8},
    {"uint4", 4},
    {"int4", 4},
    {"float4e2m1", 4},
    {"float8e8m0", 8},
    {"uint2", 2},
    {"int2", 2},
    {"float6e2m3", 6},
    {"float6e3m2", 6},
};

enum { TYPE_COUNT = sizeof types / sizeof *types };

const char *sg_onnx_type_name(uint64_t code) { return code < TYPE_COUNT ? types[code].name : NULL; }

unsigned sg_onnx_type_bits(uint64_t code) { return code < TYPE_COUNT ? types[code].bits : 0; }

uint64_t sg_onnx_type_code(sg_text name) {
    for (uint64_t code = 1; code < TYPE_COUNT; code++)
        if (sg_text_is(name, types[code].name)) return code;
    return 0;
}

typedef struct {
    uint64_t code;
    sg_dtype dtype;
    bool has_shape; /* False if it has too many sizes. */
    sg_shape shape;
    sg_text raw;
    bool is_external, is_segment;
} tensor_header;

static bool read_sizes(sg_text message, uint32_t tag, sg_shape *shape) {
    sg_numbers sizes = {message, tag, {0}};
    for (uint64_t size; sg_numbers_next(&sizes, &size);) {
        if (shape->rank == SG_MOST_RANK) return false;
        shape->sizes[shape->rank++] = (int64_t)size;
    }
    return true;
}

static tensor_header read_header(sg_text tensor) {
    tensor_header header = {0};
    header.has_shape = read_sizes(tensor, TENSOR_SIZES, &header.shape);
    for (sg_field field; sg_wire_next(&tensor, &field);) {
        if (field.tag == TENSOR_TYPE) header.code = field.number;
        if (field.tag == TENSOR_RAW) header.raw = field.content;
        if (field.tag == TENSOR_LOCATION) header.is_external = field.number == 1;
        if (field.tag == TENSOR_SEGMENT) header.is_segment = true;
    }
    if (!header.is_segment)
        header.dtype = sg_dtype_find(sg_text_of(sg_onnx_type_name(header.code)));
    return header;
}

/* The field in which a tensor of the type has its elements, if they are not raw. */
static uint32_t list_tag(sg_dtype dtype) {
    if (dtype == SG_FLOAT32) return TENSOR_FLOATS;
    if (dtype == SG_FLOAT64) return TENSOR_DOUBLES;
    if (dtype == SG_INT64) return TENSOR_INT64S;
    return dtype == SG_UINT32 || dtype == SG_UINT64 ? TENSOR_UINT64S : TENSOR_INT32S;
}

/* Finds the elements if they lie as a tensor has them, which packed floats do too. */
static sg_status find_bytes(sg_onnx_file *file, sg_text tensor, const tensor_header *header,
                            sg_onnx_extent *out, sg_error *err) {
    if (header->is_external) return sg_onnx_find_external(file, tensor, out, err);
    *out = (sg_onnx_extent){file->content, header->raw};
    if (header->raw.bytes || (header->dtype != SG_FLOAT32 && header->dtype != SG_FLOAT64))
        return SG_OK;
    sg_text packed = sg_wire_find(tensor, SG_BYTES(list_tag(header->dtype) >> 3)).content;
    if (packed.length == sg_shape_count(&header->shape) * sg_dtype_size(header->dtype))
        out->bytes = packed;
    return SG_OK;
}

static size_t count_listed(sg_text tensor, sg_dtype dtype) {
    sg_numbers numbers = {tensor, list_tag(dtype), {0}};
    size_t count = 0;
    for (uint64_t number; sg_numbers_next(&numbers, &number);) count++;
    return count;
}

sg_status sg_onnx_check_tensor(sg_onnx_file *file, sg_text tensor, sg_error *err) {
    tensor_header header = read_header(tensor);
    size_t count = sg_shape_count(&header.shape), size = sg_dtype_size(header.dtype);
    if (!header.has_shape)
        return SG_FAIL(err, SG_ERR_INVALID, "expected at most %d sizes", SG_MOST_RANK);
    if (count == SIZE_MAX)
        return SG_FAIL(err, SG_ERR_INVALID, "expected a possible shape, got %s",
                       sg_shape_show(&header.shape).text);
    sg_onnx_extent extent;
    SG_TRY(find_bytes(file, tensor, &header, &extent, err));
    if (header.dtype == SG_DTYPE_UNKNOWN) return SG_OK;
    size_t held =
        extent.bytes.bytes ? extent.bytes.length : count_listed(tensor, header.dtype) * size;
    /* External data without a length goes on to the end of its file. */
    if (held == count * size || (header.is_external && held > count * size)) return SG_OK;
    return SG_FAIL(err, SG_ERR_INVALID, "expected %zu bytes for %s of shape %s, got %zu",
                   count * size, sg_dtype_name(header.dtype), sg_shape_show(&header.shape).text,
                   held);
}

/* Each element is the low bytes of its number, for 16-bit floats too. */
static void fill_from_list(sg_tensor *made, sg_text tensor) {
    sg_numbers numbers = {tensor, list_tag(made->dtype), {0}};
    size_t size = sg_dtype_size(made->dtype);
    uint64_t number;
    for (size_t i = 0; i < made->count && sg_numbers_next(&numbers, &number); i++)
        memcpy(made->bytes + i * size, &number, size);
}

sg_status sg_onnx_read_tensor(const sg_pool *pool, sg_text tensor, sg_tensor **out, sg_error *err) {
    tensor_header header = read_header(tensor);
    sg_onnx_extent extent;
    *out = NULL;
    if (header.dtype == SG_DTYPE_UNKNOWN) return SG_OK;
    SG_TRY(find_bytes(pool->file, tensor, &header, &extent, err));
    /* A tensor that a pass has set lies in the pool, which the new one may outlast. */
    size_t offset = (uintptr_t)extent.bytes.bytes - (uintptr_t)extent.storage->bytes;
    if (extent.bytes.bytes && offset < extent.storage->length) {
        *out = sg_tensor_view(header.dtype, &header.shape, extent.storage,
                              extent.storage->bytes + offset);
        return *out ? SG_OK : SG_OUT_OF_MEMORY(err);
    }
    SG_TRY(sg_tensor_new(header.dtype, &header.shape, out, err));
    if (extent.bytes.bytes)
        memcpy((*out)->bytes, extent.bytes.bytes, sg_tensor_bytes(*out).length);
    else
        fill_from_list(*out, tensor);
    return SG_OK;
}

void sg_onnx_put_tensor(sg_message *message, const sg_tensor *tensor) {
    for (uint32_t axis = 0; axis < tensor->shape.rank; axis++)
        sg_put_number(message, TENSOR_SIZES, (uint64_t)tensor->shape.sizes[axis]);
    sg_put_number(message, TENSOR_TYPE,
                  sg_onnx_type_code(sg_text_of(sg_dtype_name(tensor->dtype))));
    sg_put_text(message, TENSOR_RAW, sg_tensor_bytes(tensor));
}

static void read_shape(sg_text shape, sg_onnx_type *type) {
    type->has_shape = shape.bytes != NULL;
    for (sg_field size; type->has_shape && sg_wire_next(&shape, &size);) {
        if (size.tag != SHAPE_SIZE) continue;
        type->has_shape = type->shape.rank < SG_MOST_RANK;
        if (!type->has_shape) return;
        sg_field value = sg_wire_find(size.content, SIZE_VALUE);
        type->symbols[type->shape.rank] = sg_wire_find(size.content, SIZE_SYMBOL).content;
        type->shape.sizes[type->shape.rank++] = value.tag ? (int64_t)value.number : -1;
    }
}

sg_onnx_type sg_onnx_read_type(sg_text declaration) {
    sg_onnx_type type = {0};
    sg_text kinds = sg_wire_find(declaration, VALUE_TYPE).content;
    for (sg_field kind; sg_wire_next(&kinds, &kind);) {
        if (kind.tag == TYPE_SEQUENCE) return (sg_onnx_type){.name = "sequence"};
        if (kind.tag == TYPE_MAP) return (sg_onnx_type){.name = "map"};
        if (kind.tag == TYPE_OPTIONAL) return (sg_onnx_type){.name = "optional"};
        if (kind.tag != TYPE_TENSOR) continue;
        type.name = sg_onnx_type_name(sg_wire_find(kind.content, TENSOR_TYPE_ELEMENT).number);
        read_shape(sg_wire_find(kind.content, TENSOR_TYPE_SHAPE).content, &type);
        break;
    }
    return type;
}

sg_onnx_type sg_onnx_tensor_type(sg_text tensor, bool is_sparse) {
    sg_text values = is_sparse ? sg_wire_find(tensor, SPARSE_VALUES).content : tensor;
    sg_onnx_type type = {.name = sg_onnx_type_name(sg_wire_find(values, TENSOR_TYPE).number)};
    type.has_shape = read_sizes(tensor, is_sparse ? SPARSE_SIZES : TENSOR_SIZES, &type.shape);
    return type;
}

static void put_shape(sg_message *message, const sg_onnx_type *type) {
    sg_opening shape = sg_put_open(message, TENSOR_TYPE_SHAPE);
    for (uint32_t axis = 0; axis < type->shape.rank; axis++) {
        sg_opening size = sg_put_open(message, SHAPE_SIZE);
        if (type->shape.sizes[axis] >= 0)
            sg_put_number(message, SIZE_VALUE, (uint64_t)type->shape.sizes[axis]);
        else if (type->symbols[axis].length)
            sg_put_text(message, SIZE_SYMBOL, type->symbols[axis]);
        sg_put_close(message, size);
    }
    sg_put_close(message, shape);
}

void sg_onnx_put_type(sg_message *message, const sg_onnx_type *type) {
    sg_opening outer = sg_put_open(message, VALUE_TYPE), inner = sg_put_open(message, TYPE_TENSOR);
    if (type->name)
        sg_put_number(message, TENSOR_TYPE_ELEMENT, sg_onnx_type_code(sg_text_of(type->name)));
    if (type->has_shape) put_shape(message, type);
    sg_put_close(message, inner);
    sg_put_close(message, outer);
}
