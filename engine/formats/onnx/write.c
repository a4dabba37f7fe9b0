/* Writes the outer message of an ONNX file, with the functions and imports that its graph needs. */
#include "formats/onnx/writer.h"

/* The checker does not look into the functions of an older file. */
enum { IR_WITH_FUNCTIONS = 8 };

typedef struct {
    sg_onnx_writer writer;
    sg_pool *pool;
    bool *is_used;    /* For each operator: a node that is written has it. */
    bool *is_called;  /* The same, but not as a new call. */
    sg_ids unvisited; /* Called operators whose functions have not been searched for calls. */
    bool has_new_calls;
    sg_strings needed;  /* The domains of those operators. */
    sg_strings defined; /* Those of the file's functions. */
} model_writer;

static void note_call(model_writer *m, uint32_t op) {
    if (op == SG_NONE || m->is_called[op]) return;
    m->is_used[op] = m->is_called[op] = true;
    sg_onnx_note(&m->writer, SG_PUSH(m->unvisited, op));
}

static void note_graph(model_writer *m, const sg_graph *graph) {
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        const sg_node *record = sg_graph_node(graph, node);
        bool is_new_call = sg_onnx_is_new_call(graph, node);
        if (is_new_call)
            m->has_new_calls = m->is_used[record->op] = true;
        else
            note_call(m, record->op);
        for (uint32_t i = 0;
             (is_new_call || !record->is_subgraph) && i < sg_node_extras(graph, node)->bodies.count;
             i++)
            note_graph(m, sg_node_body(graph, node, i));
    }
}

static uint32_t find_op(model_writer *m, sg_text node) {
    sg_sink key = {0};
    sg_sink_put(&key, sg_onnx_domain(sg_wire_find(node, NODE_DOMAIN).content));
    sg_sink_print(&key, ":");
    sg_sink_put(&key, sg_wire_find(node, NODE_OP).content);
    sg_onnx_note(&m->writer, !key.failure);
    uint32_t op = sg_strings_find(&m->pool->ops, sg_sink_text(&key));
    sg_sink_release(&key);
    return op;
}

/* Finds the calls in a field that will be copied. */
static void note_field(model_writer *m, sg_message_kind outer, sg_field field) {
    sg_message_kind kind = sg_onnx_inner_kind(outer, field.tag);
    if (kind == SG_NODE) note_call(m, find_op(m, field.content));
    for (sg_field part; kind != SG_NO_MESSAGE && sg_wire_next(&field.content, &part);)
        note_field(m, kind, part);
}

static sg_field field_of(const sg_onnx_function *function) {
    return sg_wire_find(function->field, MODEL_FUNCTION);
}

/* A whole model keeps the functions that nothing called when it was read. */
static void find_calls(model_writer *m) {
    const sg_onnx_file *file = m->writer.file;
    note_graph(m, m->writer.model);
    for (uint32_t i = 0; m->writer.model->source.bytes && i < file->functions.count; i++) {
        uint32_t op = file->functions.items[i].op;
        if (!file->functions.items[sg_onnx_function_of(file, op)].is_called) note_call(m, op);
    }
    while (m->unvisited.count)
        for (uint32_t id = sg_onnx_function_of(file, m->unvisited.items[--m->unvisited.count]);
             id != SG_NONE; id = file->functions.items[id].older)
            note_field(m, SG_MODEL, field_of(&file->functions.items[id]));
}

static bool list_domains(model_writer *m) {
    bool ok = true;
    for (uint32_t op = 0; ok && op < m->pool->ops.texts.count; op++) {
        sg_text domain = sg_pool_op_domain(m->pool, op);
        if (m->is_used[op]) ok = sg_strings_intern(&m->needed, domain) != SG_NONE;
        bool is_function = sg_onnx_function_of(m->writer.file, op) != SG_NONE;
        if (ok && is_function) ok = sg_strings_intern(&m->defined, domain) != SG_NONE;
        if (ok && (is_function || (m->is_called[op] && !sg_text_is(domain, sg_onnx_format.name))))
            ok = sg_names_add(
                &m->writer.function_names,
                sg_strings_intern(&m->pool->strings, sg_pool_op_bare_name(m->pool, op)));
    }
    return ok;
}

static void put_import(sg_message *out, uint32_t tag, sg_text domain, uint64_t version) {
    sg_opening opening = sg_put_open(out, tag);
    sg_put_text(out, IMPORT_DOMAIN,
                sg_text_is(domain, sg_onnx_format.name) ? sg_text_of("") : domain);
    sg_put_number(out, IMPORT_VERSION, version);
    sg_put_close(out, opening);
}

/* A domain goes with the last of its functions. */
static bool is_dropped(const model_writer *m, sg_text domain) {
    return sg_strings_find(&m->defined, domain) != SG_NONE &&
           sg_strings_find(&m->needed, domain) == SG_NONE &&
           !sg_text_is(domain, sg_onnx_format.name);
}

static void write_new_imports(model_writer *m, uint32_t tag) {
    for (uint32_t i = 0; i < m->needed.texts.count; i++)
        if (sg_strings_find(&m->writer.file->domains, m->needed.texts.items[i]) == SG_NONE)
            put_import(&m->writer.message, tag, m->needed.texts.items[i], 1);
}

/* It imports all that the model does. */
static void write_function(model_writer *m, sg_onnx_call call) {
    sg_message *out = &m->writer.message;
    const sg_onnx_file *file = m->writer.file;
    sg_opening opening = sg_put_open(out, MODEL_FUNCTION);
    sg_put_text(out, FUNCTION_NAME, sg_graph_string(call.graph, call.name));
    sg_put_text(out, FUNCTION_DOMAIN,
                sg_pool_op_domain(m->pool, sg_graph_node(call.graph, call.node)->op));
    sg_attrs attrs = sg_node_attrs(call.graph, call.node);
    for (uint32_t i = 0; i < attrs.count; i++)
        if (attrs.items[i].type != SG_ATTR_FOREIGN)
            sg_put_text(out, FUNCTION_ATTRIBUTE, sg_graph_string(call.graph, attrs.items[i].key));
    sg_onnx_write_function_body(&m->writer, sg_node_body(call.graph, call.node, 0));
    for (uint32_t i = 0; i < file->versions.count; i++)
        if (!is_dropped(m, file->domains.texts.items[i]))
            put_import(out, FUNCTION_IMPORT, file->domains.texts.items[i], file->versions.items[i]);
    write_new_imports(m, FUNCTION_IMPORT);
    sg_put_close(out, opening);
}

static void write_fields(model_writer *m) {
    sg_onnx_writer *writer = &m->writer;
    sg_text rest = sg_onnx_model(writer->file);
    uint32_t function = 0;
    bool has_graph = false;
    sg_put_number(&writer->message, MODEL_IR_VERSION, writer->ir_version);
    for (sg_field field; sg_wire_next(&rest, &field);) {
        bool is_kept = field.tag != MODEL_IR_VERSION && field.tag != MODEL_GRAPH;
        if (field.tag == MODEL_TRAINING) is_kept = writer->model->source.bytes != NULL;
        if (field.tag == MODEL_FUNCTION)
            is_kept = m->is_called[writer->file->functions.items[function++].op];
        if (field.tag == MODEL_IMPORT)
            is_kept =
                !is_dropped(m, sg_onnx_domain(sg_wire_find(field.content, IMPORT_DOMAIN).content));
        if (is_kept) sg_onnx_copy_field(writer, SG_MODEL, field);
        if (field.tag != MODEL_GRAPH || has_graph) continue;
        has_graph = true;
        sg_opening opening = sg_put_open(&writer->message, MODEL_GRAPH);
        sg_onnx_write_graph(writer, writer->model, NULL);
        sg_put_close(&writer->message, opening);
    }
    /* A function may add further calls. */
    for (uint32_t i = 0; i < writer->calls.count; i++) write_function(m, writer->calls.items[i]);
    write_new_imports(m, MODEL_IMPORT);
}

static void write_model(model_writer *m) {
    sg_onnx_writer *writer = &m->writer;
    m->is_used = SG_ALLOCATE(bool, m->pool->ops.texts.count);
    m->is_called = SG_ALLOCATE(bool, m->pool->ops.texts.count);
    if (!sg_onnx_note(writer, m->is_used && m->is_called)) return;
    find_calls(m);
    writer->ir_version = m->pool->file_version;
    if ((m->has_new_calls || !writer->model->source.bytes) &&
        writer->ir_version < IR_WITH_FUNCTIONS)
        writer->ir_version = IR_WITH_FUNCTIONS;
    if (sg_onnx_note(writer, list_domains(m))) write_fields(m);
}

static void release(model_writer *m) {
    free(m->is_used);
    free(m->is_called);
    free(m->unvisited.items);
    sg_strings_release(&m->needed);
    sg_strings_release(&m->defined);
    free(m->writer.calls.items);
    free(m->writer.is_in_sight.items);
    free(m->writer.node_named_in.items);
    sg_names_release(&m->writer.function_names);
    sg_names_release(&m->writer.all_names);
}

/* If it does not fit, the sink gets nothing. */
static bool write_if_it_fits(sg_graph *graph, sg_destination to, sg_file *data_file) {
    sg_onnx_file *file = graph->pool->file;
    bool must_hold_data = file->data.count && (!to.path || sg_onnx_is_piece(graph));
    model_writer m = {{.model = graph,
                       .file = file,
                       .moves_data = must_hold_data || data_file,
                       .data_file = data_file},
                      .pool = graph->pool};
    write_model(&m);
    bool fits = sg_message_size(&m.writer.message) <= INT32_MAX;
    sg_message_finish(&m.writer.message, fits ? to.sink : NULL);
    release(&m);
    return fits;
}

static sg_status fail_too_large(sg_destination to, sg_error *err) {
    sg_error_set(err, SG_ERR_INVALID, "the model would pass the 2 GiB that an ONNX file can hold");
    if (to.path) sg_error_prefix(err, "%s", to.path);
    return SG_ERR_INVALID;
}

static sg_status write_with_data_file(sg_graph *graph, sg_destination to, sg_error *err) {
    sg_onnx_path path;
    sg_file *data_file = NULL;
    snprintf(path.text, sizeof path.text, "%s.data", to.path);
    SG_TRY(sg_batch_open(to.batch, path.text, &data_file, err));
    if (!write_if_it_fits(graph, to, data_file)) return fail_too_large(to, err);
    return sg_file_finish(data_file, err);
}

sg_status sg_onnx_write(const sg_registry *registry, sg_graph *graph, sg_destination to,
                        sg_error *err) {
    (void)registry;
    SG_TRY(sg_graph_check_outputs(graph, err));
    if (write_if_it_fits(graph, to, NULL)) return SG_OK;
    if (to.path && sg_onnx_is_piece(graph)) return write_with_data_file(graph, to, err);
    return fail_too_large(to, err);
}
