#include <errno.h>

#include "formats/tflite/file.h"
#include "graph/sources.h"

extern const sg_catalog sg_tflite_catalog;

static const sg_dtype dtypes_by_code[] = {
    SG_FLOAT32,  SG_FLOAT16,  SG_INT32,     SG_UINT8,        SG_INT64,      SG_STRING,
    SG_BOOL,     SG_INT16,    SG_COMPLEX64, SG_INT8,         SG_FLOAT64,    SG_COMPLEX128,
    SG_UINT64,   SG_RESOURCE, SG_VARIANT,   SG_UINT32,       SG_UINT16,     SG_INT4,
    SG_BFLOAT16, SG_INT2,     SG_UINT4,     SG_FLOAT8E4M3FN, SG_FLOAT8E5M2,
};

/* Its first bytes are an offset, and so may look like the start of any other file. */
static bool recognizes(sg_text content, const char *name) {
    if (content.length > SG_FLAT_OFFSET_SIZE &&
        sg_text_starts_with(sg_text_after(content, SG_FLAT_OFFSET_SIZE), SG_TFLITE_IDENTIFIER))
        return true;
    return sg_text_ends_with(sg_text_of(name), ".tflite") && !sg_text_starts_with(content, "{") &&
           !sg_text_starts_with(content, "\b");
}

static void write_empty(uint32_t opset, sg_sink *sink) {
    (void)opset;
    sg_flat_builder builder = {0};
    sg_flat_ref subgraph =
        sg_flat_put_table(&builder, &(sg_flat_draft){.layout = &sg_tflite_SubGraph});
    sg_flat_draft model = {.layout = &sg_tflite_Model};
    sg_flat_set(&model, TFL_MODEL_VERSION, SG_TFLITE_VERSION);
    sg_flat_set(&model, TFL_MODEL_SUBGRAPHS,
                sg_flat_put_tables(&builder, &(sg_flat_refs){&subgraph, 1, 1}));
    sg_sink_put(
        sink, sg_flat_finish(&builder, sg_flat_put_table(&builder, &model), SG_TFLITE_IDENTIFIER));
    if (builder.has_failed) sink->failure = ENOMEM;
    sg_flat_release(&builder);
}

/* A branch gets all inputs of its node but the condition. */
static bool find_sources(const sg_graph *graph, uint32_t node, uint32_t index, sg_source *sources) {
    sg_text op = sg_pool_op_name(graph->pool, sg_graph_node(graph, node)->op);
    bool is_branch = sg_text_is(op, "IF"), is_loop = sg_text_is(op, "WHILE");
    if (!is_branch && !is_loop && !sg_text_is(op, "STABLEHLO_COMPOSITE")) return true;
    const sg_graph *body = sg_node_body(graph, node, index);
    for (uint32_t i = 0; i < body->inputs.count; i++)
        if (!sg_stated_has_weight(sg_value_stated(body, body->inputs.items[i])))
            sources[i] = (sg_source){i + is_branch, is_loop ? SG_SEEN_AT_START : SG_SEEN_WHOLE};
    return true;
}

const sg_format sg_tflite_format = {
    .name = "tflite",
    .catalogs = (const sg_catalog *const[]){&sg_tflite_catalog, NULL},
    .variable_op = "null",
    .subgraph_op = "Subgraph",
    .subgraph_domain = "sgengine",
    .recognizes = recognizes,
    .read = sg_tflite_read,
    .write = sg_tflite_write,
    .write_empty = write_empty,
    .free_file = sg_tflite_free_file,
    .typed_attrs = &sg_tflite_typed_attrs,
    .labels = &sg_tflite_labels,
    .stored_tensors = &sg_tflite_stored_tensors,
    .quantization = &sg_tflite_quantization,
    .inputs_may_be_absent = true,
    .find_sources = find_sources,
    .dtypes_by_code = dtypes_by_code,
    .dtype_code_count = sizeof dtypes_by_code / sizeof *dtypes_by_code,
    .declared_type = sg_tflite_declared_type,
    .encode_type = sg_tflite_encode_type,
    .has_symbolic_sizes = true,
};
