/* Gives the values of a graph their tensors. Each is a copy of its declaration, with the name and
 * the weight that the value has now. */
#include "formats/tflite/writer.h"

/* The scales of a tensor have no scales of their own. */
enum { MOST_NESTING = 2 };

static uint32_t add_source(sg_tflite_tensors *t, uint32_t subgraph, int64_t index, unsigned depth);

/* Blocks have their scales in tensors that no operator reads. */
static sg_flat_ref put_quantization(sg_tflite_tensors *t, sg_tflite_tensor tensor, unsigned depth) {
    sg_flat_builder *builder = &t->writer->builder;
    const char *table = sg_flat_table(tensor.table, TFL_TENSOR_QUANTIZATION);
    const sg_flat_layout *layout;
    const char *blocks = sg_tflite_blocks_of(tensor.table, &layout);
    if (!blocks) return sg_flat_copy(builder, table, &sg_tflite_QuantizationParameters);
    if (depth == MOST_NESTING) return 0;
    sg_flat_draft details = sg_flat_copy_fields(builder, blocks, layout, 0);
    for (uint32_t slot = TFL_BLOCKS_SCALES; slot <= TFL_BLOCKS_ZERO_POINTS; slot++)
        sg_flat_set(&details, slot,
                    (int32_t)add_source(t, tensor.subgraph, sg_flat_whole(blocks, layout, slot),
                                        depth + 1));
    sg_flat_draft draft = sg_flat_copy_fields(builder, table, &sg_tflite_QuantizationParameters,
                                              TFL_SLOT(TFL_QUANTIZATION_DETAILS));
    sg_flat_set(&draft, TFL_QUANTIZATION_DETAILS, sg_flat_put_table(builder, &details));
    return sg_flat_put_table(builder, &draft);
}

/* Only a tensor that `is_stored` keeps its data, as an edit may copy a weight's declaration. */
static sg_flat_draft draft_of(sg_tflite_tensors *t, sg_tflite_tensor tensor, sg_text name,
                              bool is_stored, unsigned depth) {
    sg_tflite_writer *writer = t->writer;
    uint32_t skipped =
        TFL_SLOT(TFL_TENSOR_BUFFER) | TFL_SLOT(TFL_TENSOR_NAME) | TFL_SLOT(TFL_TENSOR_QUANTIZATION);
    if (!is_stored) skipped |= TFL_SLOT(TFL_TENSOR_SPARSITY) | TFL_SLOT(TFL_TENSOR_EXTERNAL_BUFFER);
    sg_flat_draft draft =
        sg_flat_copy_fields(&writer->builder, tensor.table, &sg_tflite_Tensor, skipped);
    sg_flat_set(&draft, TFL_TENSOR_NAME, sg_flat_put_string(&writer->builder, name));
    sg_flat_set(&draft, TFL_TENSOR_QUANTIZATION, put_quantization(t, tensor, depth));
    sg_text data = is_stored ? sg_tflite_data_of(writer->file, tensor.table) : (sg_text){0};
    if (data.length)
        sg_flat_set(&draft, TFL_TENSOR_BUFFER,
                    sg_tflite_add_buffer(writer, writer->file->content, data));
    return draft;
}

static uint32_t add_table(sg_tflite_tensors *t, const sg_flat_draft *draft) {
    sg_flat_ref table = sg_flat_put_table(&t->writer->builder, draft);
    return sg_tflite_note(t->writer, SG_PUSH(t->tables, table)) ? t->tables.count - 1 : 0;
}

/* Where the new index of one of the file's tensors is kept, which is SG_NONE at first. */
static uint32_t place_for(sg_tflite_tensors *t, uint32_t id) {
    uint32_t place = sg_strings_intern(&t->source_ids, (sg_text){(const char *)&id, sizeof id});
    return sg_tflite_note(t->writer, place != SG_NONE && sg_ids_cover(&t->source_indices, place))
               ? place
               : SG_NONE;
}

static uint32_t add_source(sg_tflite_tensors *t, uint32_t subgraph, int64_t index, unsigned depth) {
    const sg_tflite_file *file = t->writer->file;
    if (index < 0) return SG_NONE;
    sg_tflite_tensor tensor =
        file->tensors.items[file->subgraphs.items[subgraph].tensors.first + index];
    uint32_t place = place_for(t, tensor.id);
    if (place == SG_NONE) return 0;
    if (t->source_indices.items[place] == SG_NONE) {
        sg_flat_draft draft = draft_of(
            t, tensor, sg_graph_string(t->graph, file->names.items[tensor.id]), true, depth);
        uint32_t added = add_table(t, &draft);
        t->source_indices.items[place] = added;
    }
    return t->source_indices.items[place];
}

uint32_t sg_tflite_add_source(sg_tflite_tensors *t, uint32_t subgraph, int64_t index) {
    return add_source(t, subgraph, index, 0);
}

static sg_status check_dtype(const sg_tflite_tensors *t, sg_dtype dtype, sg_text name) {
    if (sg_format_dtype_code(&sg_tflite_format, dtype) < sg_tflite_format.dtype_code_count)
        return SG_OK;
    return SG_FAIL(t->writer->err, SG_ERR_INVALID,
                   "expected '%.*s' to have a type that TFLite has, got %s", SG_SHOWN(name),
                   dtype ? sg_dtype_name(dtype) : "none that is known");
}

static sg_status add_tensor(sg_tflite_tensors *t, sg_stated stated, sg_text name, uint32_t *index) {
    sg_tflite_writer *writer = t->writer;
    bool is_stored = stated.stored_weight.bytes && !stated.weight;
    sg_tflite_tensor tensor = sg_tflite_open_tensor(stated.declaration);
    if (stated.weight || !tensor.table)
        SG_TRY(check_dtype(t, stated.weight ? stated.weight->dtype : SG_DTYPE_UNKNOWN, name));
    sg_flat_draft draft = draft_of(t, tensor, name, is_stored, 0);
    if (stated.weight) {
        const sg_tensor *weight = stated.weight;
        sg_tflite_set_type(&writer->builder, &draft,
                           &(sg_type){weight->dtype, true, .shape = weight->shape}, NULL);
        sg_flat_set(&draft, TFL_TENSOR_BUFFER,
                    sg_tflite_add_buffer(writer, weight->storage, sg_tensor_bytes(weight)));
    }
    *index = add_table(t, &draft);
    return SG_OK;
}

sg_status sg_tflite_add_value(sg_tflite_tensors *t, uint32_t value, sg_text name, uint32_t *index) {
    *index = value == SG_NONE ? SG_NONE : t->index_of[value];
    if (value == SG_NONE || *index != SG_NONE || sg_value_is_absent(t->graph, value)) return SG_OK;
    if (!name.bytes) name = sg_graph_string(t->graph, sg_value_name(t->graph, value));
    if (!name.bytes || !SG_PUSH(t->values, value)) return SG_OUT_OF_MEMORY(t->writer->err);
    sg_stated stated = sg_value_stated(t->graph, value);
    sg_tflite_tensor tensor = sg_tflite_open_tensor(stated.declaration);
    /* A state is one tensor, however many operators write it. */
    uint32_t place = sg_tflite_is_variable(tensor.table) ? place_for(t, tensor.id) : SG_NONE;
    if (place != SG_NONE) *index = t->source_indices.items[place];
    if (*index == SG_NONE) SG_TRY(add_tensor(t, stated, name, index));
    if (place != SG_NONE) t->source_indices.items[place] = *index;
    t->index_of[value] = *index;
    return SG_OK;
}

void sg_tflite_release_tensors(sg_tflite_tensors *t) {
    for (uint32_t i = 0; i < t->values.count; i++) t->index_of[t->values.items[i]] = SG_NONE;
    free(t->tables.items);
    free(t->values.items);
    free(t->source_indices.items);
    sg_strings_release(&t->source_ids);
}
