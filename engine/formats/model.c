#include "formats/model.h"

#include "formats/wrong_file.h"
#include "graph/inline.h"
#include "partition/restore.h"

static const sg_format *format_of(const sg_registry *registry, sg_text content, const char *name) {
    const sg_format *found = registry->formats[0];
    for (const sg_format *const *format = registry->formats; *format; format++)
        if ((*format)->recognizes && (*format)->recognizes(content, name)) found = *format;
    return found;
}

/* A reader's own words are of no help with a file that was never meant to be a model. */
static void explain_wrong_file(sg_text content, const char *name, sg_error *err) {
    const char *description = sg_describe_wrong_file(content);
    if (sg_text_ends_with(sg_text_of(name), ".lua"))
        description = "a Lua file; the graph comes after the strategy";
    if (description)
        sg_error_set(err, SG_ERR_INVALID, "%s: expected a model, got %s", name, description);
}

/* It takes over the file's content. */
static sg_status parse(const sg_registry *registry, sg_model_file file, sg_graph **out,
                       sg_error *err) {
    sg_text text = {file.content->bytes, file.content->length};
    sg_graph *flat = NULL;
    sg_status status = format_of(registry, text, file.name)->read(registry, file, &flat, err);
    if (status == SG_ERR_INVALID) explain_wrong_file(text, file.name, err);
    sg_storage_free(file.content);
    SG_TRY(status);
    flat->is_as_read = true;
    status = sg_restore_subgraphs(registry, flat, out, err);
    sg_graph_free(flat);
    return status;
}

sg_status sg_model_read(const sg_registry *registry, const char *path, sg_graph **out,
                        sg_error *err) {
    sg_storage *content = NULL;
    SG_TRY(sg_file_read(path, &content, err));
    return parse(registry, (sg_model_file){content, path, path ? path : "standard input"}, out,
                 err);
}

sg_status sg_model_parse(const sg_registry *registry, sg_text text, const char *name,
                         sg_graph **out, sg_error *err) {
    sg_storage *content = sg_storage_new(text.length);
    if (!content) return SG_OUT_OF_MEMORY(err);
    memcpy(content->bytes, text.bytes, text.length);
    return parse(registry, (sg_model_file){content, NULL, name}, out, err);
}

sg_status sg_model_new(const sg_registry *registry, const sg_format *format, uint32_t opset,
                       sg_graph **out, sg_error *err) {
    sg_sink empty = {0};
    format->write_empty(opset, &empty);
    sg_status status = empty.failure
                           ? SG_OUT_OF_MEMORY(err)
                           : sg_model_parse(registry, sg_sink_text(&empty), "new graph", out, err);
    sg_sink_release(&empty);
    if (status == SG_OK) (*out)->pool->has_no_file = true;
    return status;
}

static sg_status write_flat(const sg_registry *registry, sg_graph *graph, sg_destination to,
                            sg_error *err) {
    sg_graph *flat = sg_graph_flatten(graph);
    if (!flat) return SG_OUT_OF_MEMORY(err);
    sg_status status = graph->pool->format->write(registry, flat, to, err);
    sg_graph_free(flat);
    return status;
}

sg_status sg_model_write(const sg_registry *registry, sg_graph *graph, sg_sink *sink,
                         sg_error *err) {
    return write_flat(registry, graph, (sg_destination){.sink = sink}, err);
}

sg_status sg_model_write_file(const sg_registry *registry, sg_graph *graph, sg_file *file,
                              sg_batch *batch, sg_store *store, sg_error *err) {
    if (!file->target) return sg_model_write(registry, graph, &file->sink, err);
    sg_destination to = {&file->sink, file->name, batch, store};
    return write_flat(registry, graph, to, err);
}

sg_status sg_model_bring_side_files(const sg_graph *graph, const sg_file *file, sg_batch *batch,
                                    sg_error *err) {
    const sg_format *format = graph->pool->format;
    if (!format->bring_side_files) return SG_OK;
    return format->bring_side_files(graph, file && file->target ? file->name : NULL, batch, err);
}
