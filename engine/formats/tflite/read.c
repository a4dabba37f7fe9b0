/* Reads a TFLite file. Its entries lie side by side in one graph. */
#include "formats/tflite/reader.h"

void sg_tflite_free_file(void *user) {
    sg_tflite_file *file = user;
    sg_storage_free(file->content);
    free(file->subgraphs.items);
    free(file->entries.items);
    free(file->tensors.items);
    free(file->names.items);
    free(file->buffers.items);
    free(file->extents.items);
    free(file);
}

static bool name_tensor(sg_tflite_reader *reader, uint32_t id) {
    sg_tflite_file *file = reader->file;
    sg_strings *strings = &reader->pool->strings;
    if (file->names.items[id] != SG_NONE) return true;
    sg_text name = sg_flat_text(file->tensors.items[id].table, TFL_TENSOR_NAME);
    uint32_t wanted = sg_strings_intern(strings, name.length ? name : sg_text_of("tensor"));
    if (wanted != SG_NONE) file->names.items[id] = sg_names_claim(&reader->names, strings, wanted);
    return file->names.items[id] != SG_NONE;
}

/* Names may be missing or repeated. The ends of the entries have the first claim to theirs. The
 * Python package follows the same rule. */
static bool name_tensors(sg_tflite_reader *reader) {
    sg_tflite_file *file = reader->file;
    bool ok = sg_ids_cover(&file->names, file->tensors.count);
    for (uint32_t i = 0; i < file->entries.count; i++) {
        const sg_tflite_subgraph *entry = &file->subgraphs.items[file->entries.items[i]];
        for (uint32_t slot = TFL_SUBGRAPH_INPUTS; slot <= TFL_SUBGRAPH_OUTPUTS; slot++) {
            sg_flat_vector ends = sg_flat_list(entry->table, slot);
            for (uint32_t at = 0; ok && at < ends.count; at++)
                ok = name_tensor(reader, entry->tensors.first + (uint32_t)sg_flat_int_at(ends, at));
        }
    }
    for (uint32_t id = 0; ok && id < file->tensors.count; id++) ok = name_tensor(reader, id);
    return ok;
}

static sg_text wanted_for_entry(const sg_tflite_file *file, uint32_t index) {
    sg_flat_vector signatures = sg_flat_list(file->model, TFL_MODEL_SIGNATURES);
    for (uint32_t i = 0; i < signatures.count; i++) {
        const char *signature = sg_flat_table_at(signatures, i);
        if (sg_flat_whole(signature, &sg_tflite_SignatureDef, TFL_SIGNATURE_SUBGRAPH) == index)
            return sg_flat_text(signature, TFL_SIGNATURE_KEY);
    }
    return sg_flat_text(file->subgraphs.items[index].table, TFL_SUBGRAPH_NAME);
}

static bool name_entries(sg_tflite_reader *reader) {
    const sg_ids *entries = &reader->file->entries;
    sg_pool *pool = reader->pool;
    sg_names taken = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && entries->count > 1 && i < entries->count; i++) {
        sg_text wanted = wanted_for_entry(reader->file, entries->items[i]);
        uint32_t name =
            sg_strings_intern(&pool->strings, wanted.length ? wanted : sg_text_of("entry"));
        if (name != SG_NONE) name = sg_names_claim(&taken, &pool->strings, name);
        ok = name != SG_NONE && SG_PUSH(pool->entries, name);
    }
    sg_names_release(&taken);
    return ok;
}

static sg_status read_entries(sg_tflite_reader *reader, sg_graph *graph) {
    sg_tflite_file *file = reader->file;
    const sg_ids *names = &reader->pool->entries;
    uint32_t operator_count = 0;
    for (uint32_t i = 0; i < file->entries.count; i++) {
        sg_tflite_subgraph *entry = &file->subgraphs.items[file->entries.items[i]];
        entry->first_file_id = operator_count;
        operator_count += entry->operators.count;
        sg_text name = names->count ? sg_graph_string(graph, names->items[i]) : (sg_text){0};
        SG_TRY(sg_tflite_read_subgraph(reader, file->entries.items[i], name, graph, 0));
    }
    sg_tflite_number_variables(graph, operator_count);
    graph->source = (sg_text){(const char *)file->subgraphs.items, sizeof *file->subgraphs.items};
    return SG_OK;
}

static sg_status read_model(sg_tflite_reader *reader, sg_graph *graph) {
    sg_tflite_file *file = reader->file;
    sg_text content = sg_tflite_content(file);
    if (content.length < SG_FLAT_OFFSET_SIZE ||
        !sg_text_starts_with(sg_text_after(content, SG_FLAT_OFFSET_SIZE), SG_TFLITE_IDENTIFIER))
        return SG_FAIL(reader->err, SG_ERR_INVALID,
                       "expected a TFLite model, which has '" SG_TFLITE_IDENTIFIER "' at byte 4");
    SG_TRY(sg_tflite_survey(file, reader->err));
    reader->pool->file_version =
        (uint64_t)sg_flat_whole(file->model, &sg_tflite_Model, TFL_MODEL_VERSION);
    reader->bodies = SG_ALLOCATE(sg_tflite_body, file->subgraphs.count);
    reader->op_of_code = sg_ids_new(sg_flat_list(file->model, TFL_MODEL_CODES).count);
    if (!reader->bodies || !reader->op_of_code || !name_tensors(reader) || !name_entries(reader) ||
        !sg_tflite_find_states(reader) || !sg_tflite_read_labels(reader))
        return SG_OUT_OF_MEMORY(reader->err);
    return read_entries(reader, graph);
}

static void release(sg_tflite_reader *reader) {
    for (uint32_t i = 0; reader->bodies && i < reader->file->subgraphs.count; i++)
        sg_graph_free(reader->bodies[i].graph);
    free(reader->bodies);
    free(reader->op_of_code);
    free(reader->states);
    free(reader->label_sets);
    free(reader->label_spans.items);
    free(reader->labels.items);
    sg_lists_release(&reader->awaited);
    sg_names_release(&reader->names);
    sg_pool_free(reader->pool);
}

sg_status sg_tflite_read(const sg_registry *registry, sg_model_file source, sg_graph **out,
                         sg_error *err) {
    sg_pool *pool = sg_pool_new(&sg_tflite_format);
    sg_tflite_file *file = pool ? pool->file = calloc(1, sizeof *file) : NULL;
    sg_tflite_reader reader = {.registry = registry, .pool = pool, .file = file, .err = err};
    sg_graph *graph = file ? sg_graph_new(pool) : NULL;
    if (graph) {
        file->content = source.content;
        source.content->references++;
    }
    sg_status status = graph ? read_model(&reader, graph) : SG_OUT_OF_MEMORY(err);
    release(&reader);
    if (status == SG_OK) {
        *out = graph;
        return SG_OK;
    }
    sg_graph_free(graph);
    sg_error_prefix(err, "%s", source.name);
    return status;
}
