#include "formats/model.h"

#include "formats/mxnet/mxnet.h"
#include "formats/onnx/onnx.h"
#include "formats/wrong_file.h"

/* Protobuf has no mark of its own, but every ONNX writer starts with the IR version. */
static bool is_onnx(sg_text content, const char *name) {
    return sg_text_starts_with(content, "\b") ||
           (sg_text_ends_with(sg_text_of(name), ".onnx") && !sg_text_starts_with(content, "{"));
}

static sg_status parse(const sg_registry *registry, sg_storage *content, const char *path,
                       const char *name, sg_graph **out, sg_error *err) {
    sg_text text = {content->bytes, content->length};
    bool as_onnx = is_onnx(text, name);
    sg_status status = as_onnx ? sg_onnx_read(content, path, out, err)
                               : sg_mxnet_read(registry, content, name, out, err);
    const char *wrong_file = status == SG_ERR_INVALID ? sg_describe_wrong_file(text) : NULL;
    if (status == SG_ERR_INVALID && sg_text_ends_with(sg_text_of(name), ".lua"))
        wrong_file = "a Lua file; the graph comes after the strategy";
    if (wrong_file) sg_error_set(err, status, "expected a model, got %s", wrong_file);
    if (wrong_file || (as_onnx && status != SG_OK)) sg_error_prefix(err, "%s", name);
    sg_storage_free(content);
    return status;
}

sg_status sg_model_read(const sg_registry *registry, const char *path, sg_graph **out,
                        sg_error *err) {
    sg_storage *content = NULL;
    SG_TRY(sg_file_read(path, &content, err));
    return parse(registry, content, path, path ? path : "standard input", out, err);
}

sg_status sg_model_parse(const sg_registry *registry, sg_text text, const char *name,
                         sg_graph **out, sg_error *err) {
    sg_storage *content = sg_storage_new(text.length);
    if (!content) return SG_OUT_OF_MEMORY(err);
    memcpy(content->bytes, text.bytes, text.length);
    return parse(registry, content, NULL, name, out, err);
}

sg_status sg_model_write(const sg_registry *registry, sg_graph *graph, sg_sink *sink,
                         sg_error *err) {
    if (graph->pool->format == &sg_onnx_format) return sg_onnx_write(graph, true, sink, err);
    return sg_mxnet_write(registry, graph, sink, err);
}

/* A pipe or a device has no folder for the data. */
static bool leaves_data_out(const sg_graph *graph, const sg_file *file) {
    return file->target && sg_onnx_has_external_data(graph);
}

sg_status sg_model_write_file(const sg_registry *registry, sg_graph *graph, sg_file *file,
                              sg_error *err) {
    if (leaves_data_out(graph, file)) return sg_onnx_write(graph, false, &file->sink, err);
    return sg_model_write(registry, graph, &file->sink, err);
}

sg_status sg_model_check_spared(const sg_graph *graph, const sg_file *file, const sg_file *other,
                                sg_error *err) {
    if (!leaves_data_out(graph, other)) return SG_OK;
    return sg_onnx_check_spares_data(graph, file->name, other->name, err);
}

sg_status sg_model_copy_data(const sg_graph *graph, const sg_file *file, sg_error *err) {
    return leaves_data_out(graph, file) ? sg_onnx_copy_data(graph, file->name, err) : SG_OK;
}
