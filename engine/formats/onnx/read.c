/* Reads the outer message of an ONNX file. */
#include <limits.h>

#include "formats/onnx/reader.h"
#include "support/file.h"

void sg_onnx_free_file(void *user) {
    sg_onnx_file *file = user;
    for (uint32_t i = 0; i < file->data.count; i++) {
        sg_storage_free(file->data.items[i].content);
        free(file->data.items[i].real_path);
    }
    sg_storage_free(file->content);
    sg_strings_release(&file->domains);
    sg_strings_release(&file->locations);
    free(file->versions.items);
    sg_strings_release(&file->function_domains);
    free(file->other_fields.items);
    free(file->functions.items);
    free(file->function_of_op.items);
    free(file->folder);
    free(file->real_folder);
    free(file->data.items);
    free(file->scratch.value_named.items);
    free(file->scratch.is_in_sight.items);
    free(file->scratch.node_named_in.items);
    free(file);
}

sg_status sg_onnx_read_op(sg_onnx_reader *reader, sg_text domain, sg_text name, uint32_t *out) {
    if (!name.length) return SG_FAIL(reader->err, SG_ERR_INVALID, "expected an operator's name");
    /* A format's name is the domain of its own operators. */
    const sg_format *namesake =
        reader->registry ? sg_registry_format(reader->registry, domain) : NULL;
    if (namesake)
        return SG_FAIL(reader->err, SG_ERR_INVALID, "expected a domain other than '%s'",
                       namesake->name);
    if (domain.length &&
        (memchr(domain.bytes, ':', domain.length) || memchr(domain.bytes, 0, domain.length)))
        return SG_FAIL(reader->err, SG_ERR_INVALID, "expected a domain without ':', got '%.*s'",
                       SG_SHOWN(domain));
    *out = sg_pool_op(reader->pool, sg_onnx_domain(domain), name);
    return *out == SG_NONE ? SG_OUT_OF_MEMORY(reader->err) : SG_OK;
}

static bool add_import(sg_onnx_reader *reader, sg_text import) {
    sg_onnx_file *file = reader->file;
    sg_text domain = sg_onnx_domain(sg_wire_find(import, IMPORT_DOMAIN).content);
    uint64_t version = sg_wire_find(import, IMPORT_VERSION).number;
    uint32_t id = sg_strings_intern(&file->domains, domain);
    if (id == SG_NONE || (id == file->versions.count && !SG_PUSH(file->versions, 0))) return false;
    file->versions.items[id] = version;
    if (sg_text_is(domain, sg_onnx_format.name))
        reader->pool->opset = version < UINT16_MAX ? (uint32_t)version : UINT16_MAX;
    return true;
}

uint64_t sg_onnx_imported_version(const sg_pool *pool, sg_text domain) {
    const sg_onnx_file *file = pool->file;
    uint32_t id = sg_strings_find(&file->domains, domain);
    return id == SG_NONE ? 0 : file->versions.items[id];
}

/* Protobuf merges the parts of a field that comes several times, as if they were one. */
static bool merge_graphs(sg_strings *strings, sg_text model, sg_text *graph) {
    sg_sink parts = {0};
    for (sg_field field; sg_wire_next(&model, &field);)
        if (field.tag == MODEL_GRAPH) sg_sink_put(&parts, field.content);
    uint32_t id = parts.failure ? SG_NONE : sg_strings_intern(strings, sg_sink_text(&parts));
    sg_sink_release(&parts);
    *graph = sg_strings_get(strings, id);
    return id != SG_NONE;
}

static sg_status read_model(sg_onnx_reader *reader, sg_graph **out) {
    sg_onnx_file *file = reader->file;
    SG_TRY(sg_onnx_survey(file, reader->err));
    sg_text rest = sg_onnx_model(file), graph = {0};
    unsigned graph_count = 0;
    for (sg_field field; sg_wire_next(&rest, &field);) {
        if (field.tag == MODEL_IR_VERSION) reader->pool->file_version = field.number;
        if (field.tag == MODEL_IMPORT && !add_import(reader, field.content))
            return SG_OUT_OF_MEMORY(reader->err);
        if (field.tag != MODEL_FUNCTION && !SG_PUSH(file->other_fields, field))
            return SG_OUT_OF_MEMORY(reader->err);
        if (field.tag == MODEL_GRAPH) graph = field.content;
        graph_count += field.tag == MODEL_GRAPH;
    }
    if (!graph_count)
        return SG_FAIL(reader->err, SG_ERR_INVALID, "expected an ONNX model with one graph, got 0");
    if (graph_count > 1 && !merge_graphs(&reader->pool->strings, sg_onnx_model(file), &graph))
        return SG_OUT_OF_MEMORY(reader->err);
    /* They come after the graph, so a file that is cut at its end lacks them. */
    if (!file->versions.count)
        return SG_FAIL(reader->err, SG_ERR_INVALID,
                       "expected the model to import an opset; the file may be cut short");
    SG_TRY(sg_onnx_list_functions(reader));
    return sg_onnx_read_graph(reader, graph, SG_GRAPH, false, out);
}

static bool find_folder(sg_onnx_file *file, const char *path) {
    char given[PATH_MAX], real[PATH_MAX];
    sg_text folder = sg_folder_of(path);
    snprintf(given, sizeof given, "%.*s", (int)folder.length, folder.bytes);
    if (!realpath(given, real)) return true;
    file->folder = strdup(real);
    if (!file->folder || !realpath(path, real)) return file->folder != NULL;
    real[sg_folder_of(real).length] = '\0';
    return (file->real_folder = strdup(real)) != NULL;
}

sg_status sg_onnx_read(const sg_registry *registry, sg_model_file source, sg_graph **out,
                       sg_error *err) {
    sg_pool *pool = sg_pool_new(&sg_onnx_format);
    sg_onnx_file *file = pool ? pool->file = calloc(1, sizeof *file) : NULL;
    sg_onnx_reader reader = {.registry = registry, .pool = pool, .file = file, .err = err};
    if (file) {
        file->content = source.content;
        source.content->references++;
    }
    sg_status status = file && (!source.path || find_folder(file, source.path))
                           ? read_model(&reader, out)
                           : SG_OUT_OF_MEMORY(err);
    /* A body refers to the pool, so the pool may not own one. */
    for (uint32_t i = 0; file && i < file->functions.count; i++)
        sg_graph_free(file->functions.items[i].body);
    sg_pool_free(pool);
    if (status != SG_OK) sg_error_prefix(err, "%s", source.name);
    return status;
}
