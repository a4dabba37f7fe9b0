/* MXNet's weights files: a list of arrays, and then their names or none. Reading starts at
 * read_file.
 *
 * All numbers are little endian. A file is u64 FILE_MAGIC, u64 0, a u64 count, the arrays, a u64
 * count of names (the same, or 0), and the names. A name is a u64 length and its bytes, and starts
 * with "arg:" or "aux:". An array is a header, i32 device type, i32 device id, i32 type code, and
 * its data. The header is one of these:
 *
 *   MAGIC_STORAGE_TYPE, i32 storage type, u32 rank, i64 sizes. This is written by default.
 *   MAGIC_NUMPY_SHAPES and the same, which MXNet loads only in numpy mode. It is written for a
 *     graph saved in that mode, or with a scalar or empty weight.
 *   MAGIC_LONG_SIZES, u32 rank, i64 sizes.
 *   u32 rank, u32 sizes, in the oldest files. */
#include <inttypes.h>

#include "formats/mxnet/mxnet.h"
#include "formats/wrong_file.h"
#include "graph/params.h"

#define FILE_MAGIC 0x112U

/* The first word of an array. In the oldest files it is none of these, but the rank. */
#define MAGIC_LONG_SIZES 0xF993FAC8U
#define MAGIC_STORAGE_TYPE 0xF993FAC9U
#define MAGIC_NUMPY_SHAPES 0xF993FACAU

enum { DENSE = 0, CPU = 1 };

typedef struct {
    sg_params *params;
    size_t offset; /* Of the next field. */
    size_t field;  /* The offset of the last field that was asked for, which errors point at. */
    sg_error *err;
} reader;

static sg_status take(reader *r, const char *what, uint64_t size, char **bytes) {
    const sg_storage *file = r->params->file;
    r->field = r->offset;
    if (size > file->length - r->offset)
        return SG_FAIL(r->err, SG_ERR_INVALID,
                       "expected %" PRIu64 " bytes of %s, but the file ends after %zu", size, what,
                       file->length - r->offset);
    *bytes = file->bytes + r->offset;
    r->offset += size;
    return SG_OK;
}

static sg_status read_number(reader *r, const char *what, size_t size, uint64_t *number) {
    char *bytes;
    SG_TRY(take(r, what, size, &bytes));
    *number = 0;
    memcpy(number, bytes, size);
    return SG_OK;
}

static sg_status read_sizes(reader *r, uint64_t rank, size_t size_bytes, sg_shape *shape) {
    if (rank > SG_MOST_RANK)
        return SG_FAIL(r->err, SG_ERR_INVALID,
                       "expected an array of at most %d dimensions, got %" PRIu64, SG_MOST_RANK,
                       rank);
    for (shape->rank = 0; shape->rank < rank; shape->rank++) {
        uint64_t size;
        SG_TRY(read_number(r, "shape", size_bytes, &size));
        shape->sizes[shape->rank] = (int64_t)size;
    }
    return SG_OK;
}

static sg_status expect_dense(reader *r) {
    uint64_t type;
    SG_TRY(read_number(r, "storage type", 4, &type));
    /* An array without data has the type -1. */
    if (type == DENSE || type == UINT32_MAX) return SG_OK;
    return SG_FAIL(r->err, SG_ERR_INVALID,
                   "expected a dense array, got storage type %" PRIu64
                   "; convert sparse arrays with tostype('default')",
                   type);
}

static sg_status read_shape(reader *r, sg_shape *shape, bool *has_data) {
    uint64_t magic, rank;
    SG_TRY(read_number(r, "header", 4, &magic));
    bool is_oldest = magic < MAGIC_LONG_SIZES || magic > MAGIC_NUMPY_SHAPES;
    if (magic == MAGIC_STORAGE_TYPE || magic == MAGIC_NUMPY_SHAPES) SG_TRY(expect_dense(r));
    rank = magic;
    if (!is_oldest) SG_TRY(read_number(r, "rank", 4, &rank));
    /* Only under numpy's rules is rank 0 a scalar. */
    *has_data = rank != (magic == MAGIC_NUMPY_SHAPES ? UINT32_MAX : 0);
    return *has_data ? read_sizes(r, rank, is_oldest ? 4 : 8, shape) : SG_OK;
}

static sg_status read_array(reader *r, sg_tensor **tensor) {
    sg_shape shape = {0};
    bool has_data;
    SG_TRY(read_shape(r, &shape, &has_data));
    if (!has_data) return SG_OK;
    size_t count = sg_shape_count(&shape);
    if (count == SIZE_MAX)
        return SG_FAIL(r->err, SG_ERR_INVALID, "expected a shape that an array can have, got %s",
                       sg_shape_show(&shape).text);
    uint64_t code;
    char *bytes;
    SG_TRY(take(r, "device", 8, &bytes));
    SG_TRY(read_number(r, "type", 4, &code));
    if (code >= sg_mxnet_format.dtype_code_count)
        return SG_FAIL(r->err, SG_ERR_INVALID, "expected a type below %d, got %" PRIu64,
                       sg_mxnet_format.dtype_code_count, code);
    SG_TRY(take(r, "data", sg_dtype_bytes(sg_format_dtype(&sg_mxnet_format, code), count), &bytes));
    *tensor =
        sg_tensor_view(sg_format_dtype(&sg_mxnet_format, code), &shape, r->params->file, bytes);
    return *tensor ? SG_OK : SG_OUT_OF_MEMORY(r->err);
}

static sg_status read_name(reader *r, sg_text *name) {
    uint64_t length;
    char *bytes;
    SG_TRY(read_number(r, "the name's length", 8, &length));
    SG_TRY(take(r, "name", length, &bytes));
    *name = (sg_text){bytes, length};
    return SG_OK;
}

static sg_status read_header(reader *r, uint64_t *count) {
    sg_text start = {r->params->file->bytes, r->params->file->length};
    uint64_t magic;
    SG_TRY(read_number(r, "header", 8, &magic));
    if (magic != FILE_MAGIC) {
        const char *wrong_file =
            sg_text_starts_with(start, "{") ? "JSON" : sg_describe_wrong_file(start);
        return SG_FAIL(r->err, SG_ERR_INVALID, "expected MXNet weights, %s%s",
                       wrong_file ? "got " : "which start with 0x112",
                       wrong_file ? wrong_file : "");
    }
    SG_TRY(read_number(r, "header", 8, &magic));
    return read_number(r, "the count of arrays", 8, count);
}

static sg_status blame_array(const reader *r, uint64_t index, uint64_t count) {
    sg_error_prefix(r->err, "array %" PRIu64 " of %" PRIu64, index + 1, count);
    return r->err->status;
}

static sg_status read_file(reader *r) {
    sg_params *params = r->params;
    uint64_t count, name_count;
    SG_TRY(read_header(r, &count));
    for (uint64_t i = 0; i < count; i++) {
        if (!SG_PUSH(params->arrays, (sg_array_entry){0})) return SG_OUT_OF_MEMORY(r->err);
        if (read_array(r, &params->arrays.items[i].tensor) != SG_OK)
            return blame_array(r, i, count);
    }
    SG_TRY(read_number(r, "the count of names", 8, &name_count));
    if (name_count && name_count != count)
        return SG_FAIL(r->err, SG_ERR_INVALID, "expected %" PRIu64 " names or none, got %" PRIu64,
                       count, name_count);
    for (uint64_t i = 0; i < name_count; i++)
        if (read_name(r, &params->arrays.items[i].name) != SG_OK) return blame_array(r, i, count);
    return SG_OK;
}

/* It maps the file, and reads only its headers. */
static sg_status read_params(const char *path, sg_params *params, sg_error *err) {
    SG_TRY(sg_storage_map(path, &params->file, err));
    reader r = {.params = params, .err = err};
    sg_status status = read_file(&r);
    if (status != SG_OK) sg_error_prefix(err, "%s: at byte %zu", path, r.field);
    return status;
}

static void write_number(sg_sink *sink, size_t size, uint64_t number) {
    sg_sink_put(sink, (sg_text){(const char *)&number, size});
}

static void write_array(sg_sink *sink, uint32_t magic, const sg_tensor *tensor) {
    write_number(sink, 4, magic);
    write_number(sink, 4, DENSE);
    write_number(sink, 4, tensor->shape.rank);
    for (uint32_t axis = 0; axis < tensor->shape.rank; axis++)
        write_number(sink, 8, (uint64_t)tensor->shape.sizes[axis]);
    write_number(sink, 4, CPU);
    write_number(sink, 4, 0); /* The device's id. */
    write_number(sink, 4, sg_format_dtype_code(&sg_mxnet_format, tensor->dtype));
    sg_sink_add_source(sink, tensor->storage);
    sg_sink_put_stored(sink, tensor->storage, sg_tensor_bytes(tensor));
}

/* MXNet loads no file that mixes the two kinds of shape. */
static uint32_t choose_magic(const sg_params *params) {
    bool is_numpy = sg_mxnet_is_numpy(params->graph);
    for (uint32_t i = 0; i < params->arrays.count; i++) {
        const sg_tensor *tensor = params->arrays.items[i].tensor;
        is_numpy |= tensor->shape.rank == 0 || tensor->count == 0;
    }
    return is_numpy ? MAGIC_NUMPY_SHAPES : MAGIC_STORAGE_TYPE;
}

static void write_params(const sg_params *params, sg_sink *sink) {
    uint32_t magic = choose_magic(params);
    write_number(sink, 8, FILE_MAGIC);
    write_number(sink, 8, 0);
    write_number(sink, 8, params->arrays.count);
    for (uint32_t i = 0; i < params->arrays.count; i++)
        write_array(sink, magic, params->arrays.items[i].tensor);
    write_number(sink, 8, params->arrays.count);
    for (uint32_t i = 0; i < params->arrays.count; i++) {
        write_number(sink, 8, params->arrays.items[i].name.length);
        sg_sink_put(sink, params->arrays.items[i].name);
    }
}

const sg_params_files sg_mxnet_params_files = {read_params, write_params};
