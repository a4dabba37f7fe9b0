/* Loading, saving and reading graphs. */
#include "api/api.h"
#include "formats/model.h"

sg_status sg_graph_load(const sg_engine *engine, const char *path, sg_graph **out, sg_error *err) {
    return sg_model_read(&engine->registry, path, out, err);
}

static sg_status add_model(const sg_engine *engine, const sg_graph *graph, const char *path,
                           sg_batch *batch, sg_error *err) {
    sg_file *file = NULL;
    SG_TRY(sg_batch_open(batch, path, &file, err));
    /* The writer changes nothing but the count of references. */
    SG_TRY(sg_model_write_file(&engine->registry, (sg_graph *)graph, file, batch, NULL, err));
    SG_TRY(sg_file_finish(file, err));
    return sg_model_bring_side_files(graph, file, batch, err);
}

sg_status sg_graph_save(const sg_engine *engine, const sg_graph *graph, const char *path,
                        sg_error *err) {
    sg_batch batch = {0};
    return sg_batch_close(&batch, add_model(engine, graph, path, &batch, err), err);
}

sg_status sg_graph_from_bytes(const sg_engine *engine, const void *bytes, size_t size,
                              sg_graph **out, sg_error *err) {
    return sg_model_parse(&engine->registry, (sg_text){size ? bytes : "", size}, "graph bytes", out,
                          err);
}

sg_status sg_graph_to_bytes(const sg_engine *engine, const sg_graph *graph, char **out,
                            size_t *size, sg_error *err) {
    sg_sink sink = {0};
    sg_status status = sg_model_write(&engine->registry, (sg_graph *)graph, &sink, err);
    sg_sink_put(&sink, (sg_text){"", 1});
    if (status == SG_OK) status = sg_sink_check(&sink, err);
    if (status != SG_OK) {
        sg_sink_release(&sink);
        return status;
    }
    *out = sink.bytes;
    *size = sink.length - 1;
    return SG_OK;
}

void sg_bytes_free(char *bytes) { free(bytes); }

uint32_t sg_graph_size(const sg_graph *graph) { return graph->nodes.count; }

const char *sg_node_name(const sg_graph *graph, uint32_t node) {
    if (node >= graph->nodes.count) return NULL;
    return sg_node_name_text(graph, node).bytes;
}

const char *sg_node_op(const sg_graph *graph, uint32_t node) {
    if (node >= graph->nodes.count) return NULL;
    return sg_pool_op_name(graph->pool, sg_graph_node(graph, node)->op).bytes;
}

const char *sg_node_attr(const sg_graph *graph, uint32_t node, const char *key) {
    if (node >= graph->nodes.count) return NULL;
    sg_attrs attrs = sg_node_attrs(graph, node);
    uint32_t index = sg_attrs_find(attrs, sg_text_of(key));
    if (index >= attrs.count || attrs.items[index].type != SG_ATTR_STRING) return NULL;
    return sg_graph_string(graph, attrs.items[index].value).bytes;
}

uint32_t sg_node_producer(const sg_graph *graph, uint32_t node, uint32_t position) {
    if (node >= graph->nodes.count || position >= sg_graph_node(graph, node)->inputs.count)
        return SG_NO_NODE;
    return sg_producer_of(graph, node, position); /* SG_NO_NODE is SG_NONE. */
}

const sg_graph *sg_node_subgraph(const sg_graph *graph, uint32_t node, uint32_t index) {
    if (node >= graph->nodes.count || index >= sg_node_extras(graph, node)->bodies.count)
        return NULL;
    return sg_node_body(graph, node, index);
}
