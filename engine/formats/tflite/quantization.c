/* The quantization that a tensor declares, to and from an sg_quantization. */
#include "formats/tflite/file.h"

static sg_status tensor_of_list(sg_flat_vector list, sg_dtype dtype, sg_tensor **out,
                                sg_error *err) {
    if (!list.count) return SG_OK;
    SG_TRY(sg_tensor_new(dtype, &(sg_shape){1, {list.count}}, out, err));
    memcpy((*out)->bytes, list.items, sg_tensor_bytes(*out).length);
    return SG_OK;
}

static sg_status tensor_of_index(const sg_pool *pool, uint32_t subgraph, int64_t index,
                                 sg_tensor **out, sg_error *err) {
    const sg_tflite_file *file = pool->file;
    if (index < 0) return SG_OK;
    const sg_tflite_tensor *tensor =
        &file->tensors.items[file->subgraphs.items[subgraph].tensors.first + index];
    return sg_tflite_stored_tensors.read(pool, (sg_text){(const char *)tensor, sizeof *tensor}, out,
                                         err);
}

/* An sg_quantization has one axis, so it cannot tell of blocks along several. */
static sg_status read_blocks(const sg_pool *pool, sg_tflite_tensor tensor, const char *blocks,
                             const sg_flat_layout *layout, sg_quantization *out, sg_error *err) {
    uint32_t rank = sg_flat_list(tensor.table, TFL_TENSOR_SHAPE).count;
    if (layout != &sg_tflite_BlockwiseQuantization || !rank ||
        sg_flat_list(blocks, TFL_BLOCKS_SHAPE).count)
        return SG_OK;
    out->axis = rank - 1;
    out->block_size = sg_flat_whole(blocks, layout, TFL_BLOCKS_SIZE);
    SG_TRY(tensor_of_index(pool, tensor.subgraph, sg_flat_whole(blocks, layout, TFL_BLOCKS_SCALES),
                           &out->scales, err));
    return tensor_of_index(pool, tensor.subgraph,
                           sg_flat_whole(blocks, layout, TFL_BLOCKS_ZERO_POINTS), &out->zero_points,
                           err);
}

static sg_status read_quantization(const sg_pool *pool, sg_text declaration, sg_quantization *out,
                                   sg_error *err) {
    sg_tflite_tensor tensor = sg_tflite_open_tensor(declaration);
    const sg_flat_layout *layout;
    const char *blocks = sg_tflite_blocks_of(tensor.table, &layout);
    if (blocks) return read_blocks(pool, tensor, blocks, layout, out, err);
    const char *table = sg_flat_table(tensor.table, TFL_TENSOR_QUANTIZATION);
    out->axis = sg_flat_whole(table, &sg_tflite_QuantizationParameters, TFL_QUANTIZATION_AXIS);
    SG_TRY(
        tensor_of_list(sg_flat_list(table, TFL_QUANTIZATION_SCALE), SG_FLOAT32, &out->scales, err));
    return tensor_of_list(sg_flat_list(table, TFL_QUANTIZATION_ZERO_POINT), SG_INT64,
                          &out->zero_points, err);
}

static sg_flat_ref put_list(sg_flat_builder *builder, const sg_tensor *tensor) {
    return sg_flat_put_vector(builder, tensor->bytes, tensor->count,
                              sg_dtype_bytes(tensor->dtype, 1));
}

static void encode_quantization(const sg_quantization *given, sg_text declaration, sg_sink *sink) {
    sg_tflite_tensor old = sg_tflite_open_tensor(declaration);
    sg_flat_builder builder = {0};
    sg_flat_draft inner = {.layout = &sg_tflite_QuantizationParameters};
    sg_flat_set(&inner, TFL_QUANTIZATION_SCALE, put_list(&builder, given->scales));
    sg_flat_set(&inner, TFL_QUANTIZATION_ZERO_POINT, put_list(&builder, given->zero_points));
    sg_flat_set(&inner, TFL_QUANTIZATION_AXIS, given->axis);
    sg_flat_draft draft = sg_flat_copy_fields(&builder, old.table, &sg_tflite_Tensor,
                                              TFL_SLOT(TFL_TENSOR_QUANTIZATION));
    sg_flat_set(&draft, TFL_TENSOR_QUANTIZATION, sg_flat_put_table(&builder, &inner));
    sg_tflite_finish_declaration(&builder, &draft, old, sink);
}

const sg_declared_quantization sg_tflite_quantization = {read_quantization, encode_quantization};
