/* The types and the weights of tensors, and their declarations. */
#include <errno.h>

#include "formats/tflite/file.h"

enum { OPEN_SIZE = -1 };

sg_tflite_tensor sg_tflite_open_tensor(sg_text declaration) {
    sg_tflite_tensor tensor = {NULL, SG_NONE, SG_NONE};
    if (!declaration.bytes) return tensor;
    memcpy(&tensor, declaration.bytes, sizeof tensor);
    if (!tensor.table) tensor.table = sg_flat_follow(declaration.bytes + sizeof tensor);
    return tensor;
}

static int64_t number_of(const char *tensor, uint32_t slot) {
    return sg_flat_whole(tensor, &sg_tflite_Tensor, slot);
}

/* Runtimes ignore any data in the first buffer. */
sg_text sg_tflite_data_of(const sg_tflite_file *file, const char *tensor) {
    int64_t buffer = number_of(tensor, TFL_TENSOR_BUFFER);
    return buffer ? file->buffers.items[buffer] : (sg_text){0};
}

bool sg_tflite_is_variable(const char *tensor) { return number_of(tensor, TFL_TENSOR_IS_VARIABLE); }

const char *sg_tflite_blocks_of(const char *tensor, const sg_flat_layout **layout) {
    const char *quantization = sg_flat_table(tensor, TFL_TENSOR_QUANTIZATION);
    *layout = sg_flat_inner_layout(quantization, &sg_tflite_QuantizationParameters,
                                   TFL_QUANTIZATION_DETAILS);
    bool names_tensors =
        *layout == &sg_tflite_BlockwiseQuantization || *layout == &sg_tflite_MultiAxisQuantization;
    return names_tensors ? sg_flat_table(quantization, TFL_QUANTIZATION_DETAILS) : NULL;
}

static sg_type type_with_sizes(const char *tensor, sg_flat_vector sizes) {
    uint64_t code = (uint64_t)number_of(tensor, TFL_TENSOR_TYPE);
    sg_type type = {.dtype = sg_format_dtype(&sg_tflite_format, code), .shape.rank = sizes.count};
    type.has_shape = !sg_dtype_is_container(type.dtype);
    for (uint32_t axis = 0; axis < sizes.count; axis++)
        type.shape.sizes[axis] = sg_flat_int_at(sizes, axis);
    return type;
}

static sg_type type_of_stored(sg_text stored) {
    const char *tensor = sg_tflite_open_tensor(stored).table;
    return type_with_sizes(tensor, sg_flat_list(tensor, TFL_TENSOR_SHAPE));
}

/* A variable's data is only how it starts, and a sparse or compressed weight has fewer bytes. */
static sg_status read_stored(const sg_pool *pool, sg_text stored, sg_tensor **out, sg_error *err) {
    const sg_tflite_file *file = pool->file;
    const char *tensor = sg_tflite_open_tensor(stored).table;
    sg_type type = type_of_stored(stored);
    sg_text data = sg_tflite_data_of(file, tensor);
    size_t count = sg_shape_count(&type.shape);
    *out = NULL;
    if (!sg_dtype_fits_tensor(type.dtype) || count > 2 * data.length ||
        sg_dtype_bytes(type.dtype, count) != data.length || sg_tflite_is_variable(tensor) ||
        sg_flat_place(tensor, TFL_TENSOR_SPARSITY))
        return SG_OK;
    if (!count) return sg_tensor_new(type.dtype, &type.shape, out, err);
    SG_TRY(sg_storage_check(file->content, err));
    *out = sg_tensor_view(type.dtype, &type.shape, file->content,
                          file->content->bytes + (data.bytes - file->content->bytes));
    return *out ? SG_OK : SG_OUT_OF_MEMORY(err);
}

const sg_stored_tensors sg_tflite_stored_tensors = {type_of_stored, read_stored};

/* A runtime lets any input be resized. The file's sizes of what follows then no longer hold. */
static void open_sizes(sg_type *type) {
    for (uint32_t axis = 0; axis < type->shape.rank; axis++) type->shape.sizes[axis] = OPEN_SIZE;
}

sg_type sg_tflite_declared_type(const sg_graph *graph, uint32_t value) {
    sg_stated stated = sg_value_stated(graph, value);
    if (stated.weight) return (sg_type){stated.weight->dtype, true, .shape = stated.weight->shape};
    if (stated.stored_weight.bytes) return type_of_stored(stated.stored_weight);
    const char *tensor = sg_tflite_open_tensor(stated.declaration).table;
    if (!tensor) return (sg_type){0};
    sg_flat_vector sizes = sg_flat_list(tensor, TFL_TENSOR_SIGNATURE);
    sg_type type =
        type_with_sizes(tensor, sizes.count ? sizes : sg_flat_list(tensor, TFL_TENSOR_SHAPE));
    bool is_made = !sg_node_is_variable(graph, sg_value_node(graph, value));
    /* Older files have no other way to say that a shape is unknown. */
    if (!type.shape.rank && (is_made || stated.is_redeclared))
        type.has_shape &= number_of(tensor, TFL_TENSOR_HAS_RANK) != 0;
    if (graph->pool->facts.has_resized_inputs && !stated.is_redeclared &&
        (is_made || stated.binding != SG_LISTED))
        open_sizes(&type);
    return type;
}

void sg_tflite_set_type(sg_flat_builder *builder, sg_flat_draft *draft, const sg_type *type,
                        const char *old) {
    if (type->dtype)
        sg_flat_set(draft, TFL_TENSOR_TYPE, sg_format_dtype_code(&sg_tflite_format, type->dtype));
    sg_flat_vector stand_ins = sg_flat_list(old, TFL_TENSOR_SHAPE);
    uint32_t rank = type->has_shape ? type->shape.rank : 0;
    int32_t sizes[SG_MOST_RANK] = {0}, signature[SG_MOST_RANK] = {0};
    bool is_open = false;
    for (uint32_t axis = 0; axis < rank; axis++) {
        int64_t size = type->shape.sizes[axis];
        sizes[axis] = signature[axis] = size < 0 || size > INT32_MAX ? OPEN_SIZE : (int32_t)size;
        if (sizes[axis] != OPEN_SIZE) continue;
        sizes[axis] = stand_ins.count == rank ? sg_flat_int_at(stand_ins, axis) : 1;
        is_open = true;
    }
    sg_flat_set(draft, TFL_TENSOR_SHAPE, sg_flat_put_vector(builder, sizes, rank, sizeof *sizes));
    sg_flat_set(draft, TFL_TENSOR_SIGNATURE,
                is_open ? sg_flat_put_vector(builder, signature, rank, sizeof *signature) : 0);
    sg_flat_set(draft, TFL_TENSOR_HAS_RANK, type->has_shape);
}

void sg_tflite_finish_declaration(sg_flat_builder *builder, const sg_flat_draft *draft,
                                  sg_tflite_tensor old, sg_sink *sink) {
    sg_text bytes =
        sg_flat_finish(builder, sg_flat_put_table(builder, draft), SG_TFLITE_IDENTIFIER);
    old.table = NULL;
    sg_sink_put(sink, (sg_text){(const char *)&old, sizeof old});
    sg_sink_put(sink, bytes);
    if (!bytes.bytes) sink->failure = ENOMEM;
    sg_flat_release(builder);
}

/* Its quantization stays, unless the type changes. */
void sg_tflite_encode_type(const sg_type *type, sg_text declaration, sg_sink *sink) {
    sg_tflite_tensor old = sg_tflite_open_tensor(declaration);
    uint32_t skipped = TFL_SLOT(TFL_TENSOR_SHAPE) | TFL_SLOT(TFL_TENSOR_SIGNATURE);
    if (type->dtype && type->dtype != type_with_sizes(old.table, (sg_flat_vector){0}).dtype)
        skipped |= TFL_SLOT(TFL_TENSOR_QUANTIZATION);
    sg_flat_builder builder = {0};
    sg_flat_draft draft = sg_flat_copy_fields(&builder, old.table, &sg_tflite_Tensor, skipped);
    sg_tflite_set_type(&builder, &draft, type, old.table);
    sg_tflite_finish_declaration(&builder, &draft, old, sink);
}
