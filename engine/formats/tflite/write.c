/* Writes a TFLite file. A model that is as it was read is copied table by table, so all its numbers
 * stay, and gains or loses only its labels. Any other is built anew. Start at the end. */
#include "formats/tflite/writer.h"

/* These metadata entries name tensors by their indices. A runtime can do without the plan. */
#define MEMORY_PLAN "OfflineMemoryAllocation"
#define COMPRESSION "COMPRESSION_METADATA"

/* This entry describes the inputs and outputs by their positions. */
#define DESCRIPTION "TFLITE_METADATA"

static bool is_copied(const sg_tflite_writer *w) {
    return w->model->is_as_read && !w->is_piece && !w->file->needs_rebuilding;
}

uint32_t sg_tflite_add_buffer(sg_tflite_writer *w, const sg_storage *storage, sg_text bytes) {
    sg_flat_ref table = sg_tflite_put_buffer(&w->builder, &w->tail, storage, bytes);
    return sg_tflite_note(w, SG_PUSH(w->buffers, table)) ? w->buffers.count - 1 : 0;
}

static void add_entry(sg_tflite_writer *w, sg_text name, uint32_t buffer) {
    sg_flat_draft draft = {.layout = &sg_tflite_Metadata};
    sg_flat_set(&draft, TFL_METADATA_NAME, sg_flat_put_string(&w->builder, name));
    sg_flat_set(&draft, TFL_METADATA_BUFFER, buffer);
    sg_flat_ref table = sg_flat_put_table(&w->builder, &draft);
    sg_tflite_note(w, SG_PUSH(w->metadata, table));
}

static bool keeps_entry(const sg_tflite_writer *w, sg_text name) {
    if (w->is_piece)
        return sg_text_is(name, "min_runtime_version") ||
               sg_text_is(name, "reduced_precision_support");
    if (sg_text_is(name, SG_TFLITE_LABELS)) return false;
    if (is_copied(w)) return true;
    return !sg_text_is(name, MEMORY_PLAN) && !sg_text_is(name, SG_TFLITE_ORDER) &&
           !(sg_text_is(name, DESCRIPTION) && w->model->has_new_outputs);
}

static uint32_t keep_buffer(sg_tflite_writer *w, int64_t index) {
    if (is_copied(w)) return (uint32_t)index;
    return sg_tflite_add_buffer(w, w->file->content, w->file->buffers.items[index]);
}

static void keep_metadata(sg_tflite_writer *w, sg_flat_draft *model) {
    sg_flat_vector entries = sg_flat_list(w->file->model, TFL_MODEL_METADATA);
    for (uint32_t i = 0; i < entries.count; i++) {
        const char *entry = sg_flat_table_at(entries, i);
        sg_text name = sg_flat_text(entry, TFL_METADATA_NAME);
        if (keeps_entry(w, name))
            add_entry(
                w, name,
                keep_buffer(w, sg_flat_whole(entry, &sg_tflite_Metadata, TFL_METADATA_BUFFER)));
    }
    sg_flat_vector old = sg_flat_list(w->file->model, TFL_MODEL_METADATA_BUFFERS);
    uint32_t *indices = sg_ids_new(old.count);
    if (sg_tflite_note(w, indices != NULL) && old.items && !w->is_piece) {
        for (uint32_t i = 0; i < old.count; i++)
            indices[i] = keep_buffer(w, sg_flat_int_at(old, i));
        sg_flat_set(model, TFL_MODEL_METADATA_BUFFERS,
                    sg_flat_put_vector(&w->builder, indices, old.count, sizeof *indices));
    }
    free(indices);
}

/* For a model that is copied. Only there are the ids of nodes still those of its operators. */
static void note_labels(sg_tflite_writer *w, const sg_graph *graph) {
    const sg_tflite_file *file = w->file;
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        if (sg_node_is_variable(graph, node)) continue;
        bool is_top = graph == w->model;
        sg_tflite_place place = {.subgraph =
                                     is_top ? file->entries.items[sg_tflite_entry_of(graph, node)]
                                            : sg_tflite_source(graph)};
        const sg_tflite_subgraph *subgraph = &file->subgraphs.items[place.subgraph];
        place.index = sg_graph_node(graph, node)->file_id - subgraph->first_file_id;
        place.code =
            (uint32_t)sg_tflite_code_of(file, sg_flat_table_at(subgraph->operators, place.index));
        sg_tflite_note(w, sg_tflite_note_operator(&w->labelling, place, sg_node_attrs(graph, node),
                                                  graph->pool));
        for (uint32_t i = 0; i < sg_node_extras(graph, node)->bodies.count; i++)
            note_labels(w, sg_node_body(graph, node, i));
    }
}

/* The old labels leave their buffer empty, or leave none if it is the last. */
static void copy_buffers(sg_tflite_writer *w) {
    const sg_tflite_file *file = w->file;
    sg_text labels = sg_tflite_metadata(file, SG_TFLITE_LABELS);
    for (uint32_t i = 0; i < file->buffers.count; i++) {
        bool goes = labels.length && file->buffers.items[i].bytes == labels.bytes;
        if (!goes || i + 1 < file->buffers.count)
            sg_tflite_add_buffer(w, file->content, goes ? (sg_text){0} : file->buffers.items[i]);
    }
}

static void add_own_entry(sg_tflite_writer *w, const char *name, const sg_sink *data) {
    sg_tflite_note(w, !data->failure);
    add_entry(w, sg_text_of(name), sg_tflite_add_buffer(w, NULL, sg_sink_text(data)));
}

static sg_status rebuild(sg_tflite_writer *w, sg_flat_draft *model) {
    SG_TRY(sg_tflite_write_entries(w));
    sg_flat_refs subgraphs = {0};
    for (uint32_t i = 0; i < w->subgraphs.count; i++)
        sg_tflite_note(w, SG_PUSH(subgraphs, w->subgraphs.items[i].table));
    sg_flat_set(model, TFL_MODEL_SUBGRAPHS, sg_flat_put_tables(&w->builder, &subgraphs));
    free(subgraphs.items);
    sg_flat_set(model, TFL_MODEL_CODES, sg_flat_put_tables(&w->builder, &w->codes));
    if (w->signatures.count)
        sg_flat_set(model, TFL_MODEL_SIGNATURES, sg_flat_put_tables(&w->builder, &w->signatures));
    if (!sg_tflite_metadata(w->file, SG_TFLITE_ORDER).bytes) return SG_OK;
    sg_tflite_write_order(w, &w->order);
    add_own_entry(w, SG_TFLITE_ORDER, &w->order);
    return SG_OK;
}

static sg_status build(sg_tflite_writer *w, sg_text *bytes) {
    uint32_t skipped = TFL_SLOT(TFL_MODEL_BUFFERS) | TFL_SLOT(TFL_MODEL_METADATA) |
                       TFL_SLOT(TFL_MODEL_METADATA_BUFFERS);
    if (!is_copied(w))
        skipped |= TFL_SLOT(TFL_MODEL_CODES) | TFL_SLOT(TFL_MODEL_SUBGRAPHS) |
                   TFL_SLOT(TFL_MODEL_SIGNATURES);
    sg_flat_draft model =
        sg_flat_copy_fields(&w->builder, w->file->model, &sg_tflite_Model, skipped);
    if (is_copied(w))
        copy_buffers(w);
    else
        sg_tflite_add_buffer(w, NULL, (sg_text){0});
    keep_metadata(w, &model);
    if (is_copied(w))
        note_labels(w, w->model);
    else
        SG_TRY(rebuild(w, &model));
    if (w->labelling.indices.count) {
        sg_tflite_write_labels(&w->labelling, w->model->pool, &w->labels);
        add_own_entry(w, SG_TFLITE_LABELS, &w->labels);
    }
    sg_flat_set(&model, TFL_MODEL_BUFFERS, sg_flat_put_tables(&w->builder, &w->buffers));
    if (w->metadata.count)
        sg_flat_set(&model, TFL_MODEL_METADATA, sg_flat_put_tables(&w->builder, &w->metadata));
    *bytes =
        sg_flat_finish(&w->builder, sg_flat_put_table(&w->builder, &model), SG_TFLITE_IDENTIFIER);
    return bytes->bytes ? SG_OK : SG_OUT_OF_MEMORY(w->err);
}

static void release(sg_tflite_writer *w) {
    for (uint32_t i = 0; i < w->subgraphs.count; i++) free(w->subgraphs.items[i].order.items);
    free(w->subgraphs.items);
    free(w->buffers.items);
    free(w->metadata.items);
    free(w->body_indices.items);
    free(w->codes.items);
    free(w->signatures.items);
    free(w->code_of_op.items);
    sg_strings_release(&w->body_keys);
    sg_strings_release(&w->code_keys);
    sg_sink_release(&w->labels);
    sg_sink_release(&w->order);
    sg_tflite_release_labelling(&w->labelling);
    sg_tflite_release_tail(&w->tail);
    sg_flat_release(&w->builder);
}

/* The name of a table that would lose a field which the schema lacks, or NULL. */
static const char *find_newer_table(const sg_tflite_writer *w) {
    const sg_tflite_file *file = w->file;
    if (!is_copied(w) || !file->findings.newer_layout) return file->findings.newer_layout;
    static const uint32_t slots[] = {TFL_MODEL_BUFFERS, TFL_MODEL_METADATA};
    for (size_t i = 0; i < sizeof slots / sizeof *slots; i++) {
        const sg_flat_layout *layout = sg_tflite_Model.fields[slots[i]].layout;
        sg_flat_vector tables = sg_flat_list(file->model, slots[i]);
        for (uint32_t at = 0; at < tables.count; at++)
            if (sg_flat_is_newer(sg_flat_table_at(tables, at), layout)) return layout->name;
    }
    return sg_flat_is_newer(file->model, &sg_tflite_Model) ? sg_tflite_Model.name : NULL;
}

static sg_status check_possible(const sg_tflite_writer *w) {
    const char *newer = find_newer_table(w);
    if (newer)
        return SG_FAIL(w->err, SG_ERR_INVALID,
                       "the model cannot be written anew: a %s in its file has a field that is "
                       "newer than this sgengine",
                       newer);
    if (!is_copied(w) && sg_tflite_metadata(w->file, COMPRESSION).bytes)
        return SG_FAIL(
            w->err, SG_ERR_INVALID,
            "the model cannot be edited or cut into pieces, as its weights are compressed; "
            "compress them afterwards");
    return is_copied(w) ? SG_OK : sg_graph_check_outputs(w->model, w->err);
}

static sg_status put_file(const sg_tflite_writer *w, sg_text tables, sg_sink *sink) {
    const sg_tflite_file *file = w->file;
    bool is_unchanged = w->model->is_as_read && !w->is_piece && !w->labelling.indices.count &&
                        !sg_tflite_metadata(file, SG_TFLITE_LABELS).bytes;
    if (!is_unchanged && (is_copied(w) ? file->has_fixed_offsets : w->has_fixed_offsets))
        return SG_FAIL(w->err, SG_ERR_INVALID,
                       "the model cannot be written anew: its " SG_TFLITE_DISPATCH_OP
                       " finds compiled code by its place in the file");
    if (tables.length > SG_TFLITE_MOST_TABLE_BYTES && tables.length + w->tail.size > INT32_MAX)
        return SG_FAIL(w->err, SG_ERR_INVALID,
                       "the model's tables would pass the 2 GiB that a TFLite file has for them");
    sg_sink_add_source(sink, file->content);
    if (is_unchanged) {
        sg_sink_put_stored(sink, file->content, sg_tflite_content(file));
        return SG_OK;
    }
    sg_sink_put(sink, tables);
    size_t size = tables.length + sg_tflite_write_tail(&w->tail, sink);
    if (!w->is_piece) sg_tflite_write_appendix(file, size, sink);
    return SG_OK;
}

/* The tables depend on their own size and on whether they need the original, but only in rare
 * files. Those take another attempt or two. */
sg_status sg_tflite_write(const sg_registry *registry, sg_graph *graph, sg_destination to,
                          sg_error *err) {
    (void)registry;
    const sg_tflite_file *file = graph->pool->file;
    sg_tflite_tail tail = {.file = file};
    for (;;) {
        sg_tflite_writer w = {graph, file, sg_tflite_is_piece(graph), .tail = tail, .err = err};
        w.builder.original = file->content->bytes;
        sg_text tables = {0};
        sg_status status = check_possible(&w);
        if (status == SG_OK) status = build(&w, &tables);
        bool is_settled = w.builder.needs_original == tail.holds_original &&
                          (!w.tail.goes_far || tail.start == tables.length);
        if (status == SG_OK && is_settled) status = put_file(&w, tables, to.sink);
        tail = (sg_tflite_tail){file, tables.length, .holds_original = w.builder.needs_original};
        release(&w);
        if (status != SG_OK || is_settled) return status;
    }
}
