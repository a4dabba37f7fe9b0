/* Checks all that the reader and the writer take on trust. Start at the end. */
#include "formats/tflite/file.h"

/* Smaller weights are copied into memory. Each stretch that is left on the disk costs two of the
 * 65,000 mappings that a process may have. */
enum { LEAST_LEFT_ON_DISK = 16 * 1024, MOST_STRETCHES = 4096 };

/* An offset of 1 only holds the place for one. */
enum { LEAST_OUTER_OFFSET = 2 };

const char *sg_tflite_code_table(const sg_tflite_file *file, const char *op) {
    int64_t index = sg_flat_whole(op, &sg_tflite_Operator, TFL_OPERATOR_CODE);
    return sg_flat_table_at(sg_flat_list(file->model, TFL_MODEL_CODES), (uint32_t)index);
}

/* Writers fill in either field, or both. */
int32_t sg_tflite_code_of(const sg_tflite_file *file, const char *op) {
    const char *code = sg_tflite_code_table(file, op);
    int64_t old = sg_flat_whole(code, &sg_tflite_OperatorCode, TFL_CODE_SHORT);
    int64_t full = sg_flat_whole(code, &sg_tflite_OperatorCode, TFL_CODE_BUILTIN);
    return (int32_t)(old > full ? old : full);
}

sg_text sg_tflite_metadata(const sg_tflite_file *file, const char *name) {
    sg_flat_vector entries = sg_flat_list(file->model, TFL_MODEL_METADATA);
    for (uint32_t i = 0; i < entries.count; i++) {
        const char *entry = sg_flat_table_at(entries, i);
        if (sg_text_is(sg_flat_text(entry, TFL_METADATA_NAME), name))
            return file->buffers
                .items[sg_flat_whole(entry, &sg_tflite_Metadata, TFL_METADATA_BUFFER)];
    }
    return (sg_text){0};
}

/* Bytes that lie after the FlatBuffer, by the offset in `slot` and the size in the next. It gives
 * false if the file lacks them. */
static bool find_outer(const sg_tflite_file *file, const char *table, const sg_flat_layout *layout,
                       uint32_t slot, sg_text *out) {
    uint64_t start = (uint64_t)sg_flat_whole(table, layout, slot);
    uint64_t size = (uint64_t)sg_flat_whole(table, layout, slot + 1);
    if (start < LEAST_OUTER_OFFSET) return true;
    if (start > file->content->length || size > file->content->length - start) return false;
    *out = (sg_text){file->content->bytes + start, size};
    return true;
}

sg_text sg_tflite_custom_options(const sg_tflite_file *file, const char *op) {
    sg_text options = sg_flat_text(op, TFL_OPERATOR_CUSTOM_OPTIONS);
    find_outer(file, op, &sg_tflite_Operator, TFL_OPERATOR_LARGE_OFFSET, &options);
    return options;
}

static void claim(sg_tflite_file *file, sg_text bytes) {
    size_t end = bytes.length ? (size_t)(bytes.bytes - file->content->bytes) + bytes.length : 0;
    if (end > file->findings.end) file->findings.end = end;
}

static sg_status check_index(int64_t index, uint32_t count, const char *what, sg_error *err) {
    if (index >= 0 && index < count) return SG_OK;
    return SG_FAIL(err, SG_ERR_INVALID, "expected one of the %u %s, got number %lld", count, what,
                   (long long)index);
}

static sg_status check_indices(sg_flat_vector indices, uint32_t count, const char *what,
                               bool may_be_absent, sg_error *err) {
    for (uint32_t i = 0; i < indices.count; i++)
        if (!may_be_absent || sg_flat_int_at(indices, i) != -1)
            SG_TRY(check_index(sg_flat_int_at(indices, i), count, what, err));
    return SG_OK;
}

static sg_status list_buffers(sg_tflite_file *file, sg_error *err) {
    sg_flat_vector buffers = sg_flat_list(file->model, TFL_MODEL_BUFFERS);
    /* A tensor without data names the first, whether there is one or not. */
    for (uint32_t i = 0; i < buffers.count || !i; i++) {
        const char *buffer = buffers.count ? sg_flat_table_at(buffers, i) : NULL;
        sg_text data = sg_flat_text(buffer, TFL_BUFFER_DATA);
        if (!find_outer(file, buffer, &sg_tflite_Buffer, TFL_BUFFER_OFFSET, &data))
            return SG_FAIL(err, SG_ERR_INVALID, "the data of buffer %u is cut short", i);
        claim(file, data);
        if (!SG_PUSH(file->buffers, data) || (data.length && !SG_PUSH(file->extents, data)))
            return SG_OUT_OF_MEMORY(err);
    }
    return SG_OK;
}

static sg_status check_tensor(const sg_tflite_file *file, const char *tensor, uint32_t tensor_count,
                              sg_error *err) {
    SG_TRY(check_index(sg_flat_whole(tensor, &sg_tflite_Tensor, TFL_TENSOR_BUFFER),
                       file->buffers.count, "buffers", err));
    if (sg_flat_list(tensor, TFL_TENSOR_SHAPE).count > SG_MOST_RANK ||
        sg_flat_list(tensor, TFL_TENSOR_SIGNATURE).count > SG_MOST_RANK)
        return SG_FAIL(err, SG_ERR_INVALID, "expected at most %d sizes", SG_MOST_RANK);
    const sg_flat_layout *layout;
    const char *blocks = sg_tflite_blocks_of(tensor, &layout);
    for (uint32_t slot = 0; blocks && slot <= TFL_BLOCKS_ZERO_POINTS; slot++)
        if (sg_flat_whole(blocks, layout, slot) >= 0)
            SG_TRY(check_index(sg_flat_whole(blocks, layout, slot), tensor_count, "tensors", err));
    return SG_OK;
}

static sg_status check_operator(sg_tflite_file *file, const char *op, uint32_t tensor_count,
                                sg_error *err) {
    SG_TRY(check_index(sg_flat_whole(op, &sg_tflite_Operator, TFL_OPERATOR_CODE),
                       sg_flat_list(file->model, TFL_MODEL_CODES).count, "operator codes", err));
    if (sg_tflite_code_of(file, op) < 0)
        return SG_FAIL(err, SG_ERR_INVALID, "expected a code of 0 or more");
    if (sg_flat_list(op, TFL_OPERATOR_OUTPUTS).count > SG_MOST_OUTPUTS)
        return SG_FAIL(err, SG_ERR_INVALID, "expected at most %d outputs", SG_MOST_OUTPUTS);
    static const uint32_t slots[] = {TFL_OPERATOR_INPUTS, TFL_OPERATOR_OUTPUTS,
                                     TFL_OPERATOR_INTERMEDIATES};
    for (size_t i = 0; i < sizeof slots / sizeof *slots; i++)
        SG_TRY(check_indices(sg_flat_list(op, slots[i]), tensor_count, "tensors", true, err));
    sg_tflite_options options = sg_tflite_options_of(op);
    for (uint32_t i = 0, body; (body = sg_tflite_body_at(options, i)) != SG_NONE; i++) {
        SG_TRY(check_index(body, file->subgraphs.count, "subgraphs", err));
        file->subgraphs.items[body].callers++;
        file->subgraphs.items[body].set_up_callers += sg_tflite_code_of(file, op) == TFL_CALL_ONCE;
    }
    sg_text large = {0};
    if (!find_outer(file, op, &sg_tflite_Operator, TFL_OPERATOR_LARGE_OFFSET, &large))
        return SG_FAIL(err, SG_ERR_INVALID, "its custom options are cut short");
    claim(file, large);
    file->needs_rebuilding |= large.bytes != NULL;
    file->has_fixed_offsets |= sg_text_is(
        sg_flat_text(sg_tflite_code_table(file, op), TFL_CODE_CUSTOM), SG_TFLITE_DISPATCH_OP);
    return SG_OK;
}

static sg_status at(sg_status status, const char *what, uint32_t index, sg_error *err) {
    if (status == SG_ERR_INVALID) sg_error_prefix(err, "%s %u", what, index);
    return status;
}

static sg_status survey_subgraph(sg_tflite_file *file, uint32_t index, sg_error *err) {
    sg_tflite_subgraph *subgraph = &file->subgraphs.items[index];
    sg_flat_vector tensors = sg_flat_list(subgraph->table, TFL_SUBGRAPH_TENSORS);
    subgraph->operators = sg_flat_list(subgraph->table, TFL_SUBGRAPH_OPERATORS);
    subgraph->tensors = (sg_span){file->tensors.count, tensors.count};
    subgraph->first_operator = file->operator_count;
    if ((size_t)file->operator_count + subgraph->operators.count > SG_MOST_NODES)
        return SG_FAIL(err, SG_ERR_INVALID, "expected at most %d nodes", SG_MOST_NODES);
    file->operator_count += subgraph->operators.count;
    for (uint32_t i = 0; i < tensors.count; i++) {
        sg_tflite_tensor tensor = {sg_flat_table_at(tensors, i), file->tensors.count, index};
        SG_TRY(at(check_tensor(file, tensor.table, tensors.count, err), "tensor", i, err));
        if (!SG_PUSH(file->tensors, tensor)) return SG_OUT_OF_MEMORY(err);
    }
    for (uint32_t i = 0; i < subgraph->operators.count; i++) {
        const char *op = sg_flat_table_at(subgraph->operators, i);
        SG_TRY(at(check_operator(file, op, tensors.count, err), "operator", i, err));
    }
    for (uint32_t slot = TFL_SUBGRAPH_INPUTS; slot <= TFL_SUBGRAPH_OUTPUTS; slot++)
        SG_TRY(check_indices(sg_flat_list(subgraph->table, slot), tensors.count, "tensors", false,
                             err));
    return SG_OK;
}

static sg_status survey_subgraphs(sg_tflite_file *file, sg_error *err) {
    sg_flat_vector subgraphs = sg_flat_list(file->model, TFL_MODEL_SUBGRAPHS);
    if (!subgraphs.count) return SG_FAIL(err, SG_ERR_INVALID, "expected a model with a subgraph");
    for (uint32_t i = 0; i < subgraphs.count; i++)
        if (!SG_PUSH(file->subgraphs,
                     (sg_tflite_subgraph){.table = sg_flat_table_at(subgraphs, i)}))
            return SG_OUT_OF_MEMORY(err);
    for (uint32_t i = 0; i < subgraphs.count; i++)
        SG_TRY(at(survey_subgraph(file, i, err), "subgraph", i, err));
    return SG_OK;
}

static sg_status survey_signature(sg_tflite_file *file, const char *signature, sg_error *err) {
    int64_t index = sg_flat_whole(signature, &sg_tflite_SignatureDef, TFL_SIGNATURE_SUBGRAPH);
    SG_TRY(check_index(index, file->subgraphs.count, "subgraphs", err));
    sg_tflite_subgraph *subgraph = &file->subgraphs.items[index];
    subgraph->has_signature = true;
    for (uint32_t slot = TFL_SIGNATURE_INPUTS; slot <= TFL_SIGNATURE_OUTPUTS; slot++) {
        sg_flat_vector maps = sg_flat_list(signature, slot);
        for (uint32_t i = 0; i < maps.count; i++)
            SG_TRY(check_index(
                sg_flat_whole(sg_flat_table_at(maps, i), &sg_tflite_TensorMap, TFL_MAP_TENSOR),
                subgraph->tensors.count, "tensors", err));
    }
    return SG_OK;
}

static sg_status survey_lists(sg_tflite_file *file, sg_error *err) {
    sg_flat_vector signatures = sg_flat_list(file->model, TFL_MODEL_SIGNATURES);
    for (uint32_t i = 0; i < signatures.count; i++)
        SG_TRY(
            at(survey_signature(file, sg_flat_table_at(signatures, i), err), "signature", i, err));
    sg_flat_vector entries = sg_flat_list(file->model, TFL_MODEL_METADATA);
    for (uint32_t i = 0; i < entries.count; i++) {
        int64_t buffer =
            sg_flat_whole(sg_flat_table_at(entries, i), &sg_tflite_Metadata, TFL_METADATA_BUFFER);
        SG_TRY(at(check_index(buffer, file->buffers.count, "buffers", err), "metadata", i, err));
    }
    return check_indices(sg_flat_list(file->model, TFL_MODEL_METADATA_BUFFERS), file->buffers.count,
                         "buffers", false, err);
}

/* The labels of a body that runs in several places may differ between them. */
static bool list_entries(sg_tflite_file *file) {
    for (uint32_t i = 0; i < file->subgraphs.count; i++) {
        const sg_tflite_subgraph *subgraph = &file->subgraphs.items[i];
        bool is_entry =
            !i || subgraph->has_signature || (!subgraph->callers && subgraph->tensors.count);
        if (is_entry && !SG_PUSH(file->entries, i)) return false;
        file->needs_rebuilding |= subgraph->callers + is_entry > 1;
    }
    return true;
}

static int compare_extents(const void *left, const void *right) {
    const sg_text *a = left, *b = right;
    if (a->bytes != b->bytes) return a->bytes < b->bytes ? -1 : 1;
    return (a->length < b->length) - (a->length > b->length);
}

bool sg_tflite_is_extent(const sg_tflite_file *file, sg_text bytes) {
    return file->extents.count &&
           bsearch(&bytes, file->extents.items, file->extents.count, sizeof bytes, compare_extents);
}

/* Of those that overlap, the first stays. */
static void sort_extents(sg_tflite_file *file) {
    sg_text *extents = file->extents.items;
    uint32_t count = file->extents.count, kept = 0;
    if (count) qsort(extents, count, sizeof *extents, compare_extents);
    for (uint32_t i = 0; i < count; i++)
        if (!kept || extents[i].bytes >= extents[kept - 1].bytes + extents[kept - 1].length)
            extents[kept++] = extents[i];
    file->extents.count = kept;
}

static sg_status detach(sg_tflite_file *file, sg_error *err) {
    sg_text attached = sg_tflite_content(file);
    for (uint32_t i = 0; i < file->extents.count; i++) {
        sg_text data = file->extents.items[i];
        if (data.length < LEAST_LEFT_ON_DISK ||
            data.length < file->content->length / MOST_STRETCHES)
            continue;
        sg_text before = {attached.bytes, (size_t)(data.bytes - attached.bytes)};
        if (before.length) SG_TRY(sg_storage_detach(file->content, before, err));
        attached = sg_text_after(attached, before.length + data.length);
    }
    SG_TRY(sg_storage_detach(file->content, attached, err));
    return sg_storage_check(file->content, err);
}

/* What follows the known tables may belong to unknown ones, or be mere padding. */
static void find_appendix(sg_tflite_file *file) {
    sg_text rest = sg_text_after(sg_tflite_content(file), file->findings.end);
    file->appendix = sg_tflite_find_zip(rest);
    if (!file->appendix.bytes && !file->findings.has_unknown && rest.length > SG_FLAT_ALIGNMENT)
        file->appendix = rest;
}

sg_status sg_tflite_survey(sg_tflite_file *file, sg_error *err) {
    sg_text content = sg_tflite_content(file);
    SG_TRY(sg_flat_survey(content, &sg_tflite_Model, &sg_tflite_Buffer, &sg_tflite_Operator,
                          &file->findings, err));
    file->model = sg_flat_follow(content.bytes);
    SG_TRY(list_buffers(file, err));
    SG_TRY(survey_subgraphs(file, err));
    SG_TRY(survey_lists(file, err));
    if (!list_entries(file)) return SG_OUT_OF_MEMORY(err);
    find_appendix(file);
    sort_extents(file);
    return detach(file, err);
}
