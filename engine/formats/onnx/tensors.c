#include "formats/onnx/tensors.h"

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
        if (field.tag == TENSOR_LOCATION) header.is_external = field.number == SG_DATA_IS_EXTERNAL;
        if (field.tag == TENSOR_SEGMENT) header.is_segment = true;
    }
    sg_dtype dtype = sg_format_dtype(&sg_onnx_format, header.code);
    if (!header.is_segment && sg_dtype_fits_tensor(dtype)) header.dtype = dtype;
    return header;
}

/* The field in which a tensor of the type has its elements, if they are not raw. */
static uint32_t list_tag(sg_dtype dtype) {
    if (dtype == SG_FLOAT32 || dtype == SG_COMPLEX64) return TENSOR_FLOATS;
    if (dtype == SG_FLOAT64 || dtype == SG_COMPLEX128) return TENSOR_DOUBLES;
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
    if (packed.length == sg_dtype_bytes(header->dtype, sg_shape_count(&header->shape)))
        out->bytes = packed;
    return SG_OK;
}

sg_status sg_onnx_find_bytes(sg_onnx_file *file, sg_text tensor, sg_onnx_extent *out,
                             sg_error *err) {
    tensor_header header = read_header(tensor);
    return find_bytes(file, tensor, &header, out, err);
}

static size_t count_listed(sg_text tensor, sg_dtype dtype) {
    sg_numbers numbers = {tensor, list_tag(dtype), {0}};
    size_t count = 0;
    for (uint64_t number; sg_numbers_next(&numbers, &number);) count++;
    return count;
}

static size_t raw_size(const tensor_header *header) {
    size_t bits = sg_dtype_bits(sg_format_dtype(&sg_onnx_format, header->code));
    size_t count = sg_shape_count(&header->shape);
    if (!count) return 0;
    if (!bits || header->is_segment || count > SIZE_MAX / (2 * bits)) return SIZE_MAX;
    return (count * bits + 7) / 8;
}

size_t sg_onnx_raw_size(sg_text tensor) {
    tensor_header header = read_header(tensor);
    return raw_size(&header);
}

bool sg_onnx_could_fill(sg_text tensor, size_t length) {
    tensor_header header = read_header(tensor);
    return length && sg_format_dtype(&sg_onnx_format, header.code) != SG_STRING &&
           (length - 1) / sg_dtype_bytes(SG_COMPLEX128, 1) < sg_shape_count(&header.shape);
}

/* In a list, a number holds half of a complex element, or a byte of small ones. */
static size_t listed_size(sg_text tensor, sg_dtype dtype) {
    size_t bits = sg_dtype_bits(dtype);
    if (dtype == SG_COMPLEX64 || dtype == SG_COMPLEX128) bits /= 2;
    return count_listed(tensor, dtype) * (bits < 8 ? 1 : bits / 8);
}

static sg_status check_strings(sg_text tensor, const sg_shape *shape, sg_error *err) {
    size_t held = 0;
    for (sg_field field; sg_wire_next(&tensor, &field);) held += field.tag == TENSOR_STRINGS;
    if (held == sg_shape_count(shape)) return SG_OK;
    return SG_FAIL(err, SG_ERR_INVALID, "expected %zu strings for the shape %s, got %zu",
                   sg_shape_count(shape), sg_shape_show(shape).text, held);
}

sg_status sg_onnx_check_tensor(sg_onnx_file *file, sg_text tensor, sg_error *err) {
    tensor_header header = read_header(tensor);
    if (!header.has_shape)
        return SG_FAIL(err, SG_ERR_INVALID, "expected at most %d sizes", SG_MOST_RANK);
    if (sg_shape_count(&header.shape) == SIZE_MAX)
        return SG_FAIL(err, SG_ERR_INVALID, "expected a possible shape, got %s",
                       sg_shape_show(&header.shape).text);
    sg_onnx_extent extent;
    SG_TRY(find_bytes(file, tensor, &header, &extent, err));
    sg_dtype dtype = sg_format_dtype(&sg_onnx_format, header.code);
    if (!dtype || header.is_segment) return SG_OK;
    if (dtype == SG_STRING) return check_strings(tensor, &header.shape, err);
    size_t held = extent.bytes.bytes ? extent.bytes.length : listed_size(tensor, dtype);
    size_t needed = raw_size(&header);
    /* Writers differ in how tightly they pack elements of less than a byte. */
    if (held == needed || (held > needed && sg_dtype_bits(dtype) < 8)) return SG_OK;
    return SG_FAIL(err, SG_ERR_INVALID, "expected %zu bytes for %s of shape %s, got %zu", needed,
                   sg_dtype_name(dtype), sg_shape_show(&header.shape).text, held);
}

/* Each element, or pair of small ones, is the low bytes of its number, for 16-bit floats too. */
static void fill_from_list(sg_tensor *made, sg_text tensor) {
    sg_numbers numbers = {tensor, list_tag(made->dtype), {0}};
    size_t size = sg_dtype_bytes(made->dtype, 1), length = sg_tensor_bytes(made).length;
    uint64_t number;
    for (size_t at = 0; at < length && sg_numbers_next(&numbers, &number); at += size)
        memcpy(made->bytes + at, &number, size);
}

/* It makes no copy where the bytes allow that. */
sg_status sg_onnx_read_tensor(const sg_pool *pool, sg_text tensor, sg_tensor **out, sg_error *err) {
    tensor_header header = read_header(tensor);
    sg_onnx_extent extent;
    if (header.dtype == SG_DTYPE_UNKNOWN) return SG_OK;
    SG_TRY(find_bytes(pool->file, tensor, &header, &extent, err));
    SG_TRY(sg_storage_check(extent.storage, err));
    size_t held = extent.bytes.bytes ? extent.bytes.length : listed_size(tensor, header.dtype);
    /* Nothing says how such a writer has packed them. */
    if (sg_dtype_bits(header.dtype) < 8 && held != raw_size(&header)) return SG_OK;
    /* A tensor that a pass has set lies in the pool, which the new one may outlast. */
    size_t offset = (uintptr_t)extent.bytes.bytes - (uintptr_t)extent.storage->bytes;
    if (extent.bytes.bytes && offset < extent.storage->length) {
        *out = sg_tensor_view(header.dtype, &header.shape, extent.storage,
                              extent.storage->bytes + offset);
        return *out ? SG_OK : SG_OUT_OF_MEMORY(err);
    }
    SG_TRY(sg_tensor_new(header.dtype, &header.shape, out, err));
    (*out)->storage->access = extent.storage->access;
    if (extent.bytes.bytes)
        memcpy((*out)->bytes, extent.bytes.bytes, sg_tensor_bytes(*out).length);
    else
        fill_from_list(*out, tensor);
    return SG_OK;
}

void sg_onnx_put_tensor_type(sg_message *message, const sg_tensor *tensor) {
    sg_sink_add_source(&message->own, tensor->storage);
    for (uint32_t axis = 0; axis < tensor->shape.rank; axis++)
        sg_put_number(message, TENSOR_SIZES, (uint64_t)tensor->shape.sizes[axis]);
    sg_put_number(message, TENSOR_TYPE, sg_format_dtype_code(&sg_onnx_format, tensor->dtype));
}

void sg_onnx_put_tensor(sg_message *message, const sg_tensor *tensor) {
    sg_onnx_put_tensor_type(message, tensor);
    sg_put_number(message, TENSOR_RAW, sg_tensor_bytes(tensor).length);
    sg_put_stored(message, tensor->storage, sg_tensor_bytes(tensor));
}

/* The type of a TensorProto, or of a SparseTensorProto. */
static sg_type tensor_type(sg_text tensor, bool is_sparse) {
    sg_text values = is_sparse ? sg_wire_find(tensor, SPARSE_VALUES).content : tensor;
    uint64_t code = sg_wire_find(values, TENSOR_TYPE).number;
    sg_type type = {.dtype = sg_format_dtype(&sg_onnx_format, code)};
    type.has_shape = read_sizes(tensor, is_sparse ? SPARSE_SIZES : TENSOR_SIZES, &type.shape);
    return type;
}

/* A stored tensor is a whole field, of a graph or of an attribute. */
static sg_field field_of(sg_text stored) {
    sg_field field = {0};
    sg_wire_next(&stored, &field);
    return field;
}

static sg_type type_of_stored(sg_text stored) {
    sg_field field = field_of(stored);
    return tensor_type(field.content, field.tag == GRAPH_SPARSE_INITIALIZER);
}

static sg_status read_stored(const sg_pool *pool, sg_text stored, sg_tensor **out, sg_error *err) {
    sg_field field = field_of(stored);
    *out = NULL;
    return field.tag == GRAPH_SPARSE_INITIALIZER
               ? SG_OK
               : sg_onnx_read_tensor(pool, field.content, out, err);
}

const sg_stored_tensors sg_onnx_stored_tensors = {type_of_stored, read_stored};
