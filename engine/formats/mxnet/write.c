/* Prints an arranged graph, one node to a line. */
#include "formats/mxnet/arrange.h"
#include "formats/mxnet/labels.h"
#include "graph/labels.h"
#include "support/json_writer.h"

typedef struct {
    const bool *body_as_text; /* For each operator of the pool. */
    sg_sink *sink;
    sg_label_writer *labels; /* For the graph in hand. */
} writer;

static void write_graph(writer w, const sg_graph *graph, bool is_body);

static void write_separator(sg_sink *sink, uint32_t index) {
    if (index) sg_sink_print(sink, ",");
}

static void write_edge(sg_sink *sink, const sg_graph *graph, sg_edge edge) {
    sg_sink_print(sink, "[");
    sg_sink_number(sink, sg_value_node(graph, edge.value));
    sg_sink_print(sink, ",");
    sg_sink_number(sink, sg_value_index(graph, edge.value));
    if (edge.writes)
        sg_sink_print(sink, ",1]");
    else
        sg_sink_print(sink, ",0]");
}

static void write_member(sg_sink *sink, const sg_strings *strings, sg_attr attr) {
    sg_json_write_string(sink, sg_strings_get(strings, attr.key));
    sg_sink_print(sink, ":");
    if (attr.type == SG_ATTR_STRING)
        sg_json_write_string(sink, sg_strings_get(strings, attr.value));
    else
        sg_sink_put(sink, sg_strings_get(strings, attr.value));
}

/* Line breaks in JSON are only layout, and each would cost an escape. */
static void write_body_text(sg_sink *sink, sg_text json) {
    sg_sink_print(sink, "\"" SG_MXNET_BODY_TEXT "\":\"");
    for (const char *end; (end = memchr(json.bytes, '\n', json.length));) {
        size_t length = (size_t)(end - json.bytes);
        sg_json_escape(sink, (sg_text){json.bytes, length});
        json = sg_text_after(json, length + 1);
    }
    sg_json_escape(sink, json);
    sg_sink_print(sink, "\"");
}

/* Writes "attrs" unless it would be empty, and then the fields that the reader did not know. */
static void write_attrs(sg_sink *sink, const sg_graph *graph, sg_span span, sg_text labels,
                        sg_text body) {
    sg_attrs attrs = sg_graph_attrs(graph, span);
    uint32_t written = 0;
    for (uint32_t i = 0; i < attrs.count; i++) {
        if (attrs.items[i].type == SG_ATTR_FOREIGN) continue;
        sg_sink_print(sink, written++ ? "," : ",\"attrs\":{");
        write_member(sink, attrs.strings, attrs.items[i]);
    }
    if (labels.length) {
        sg_sink_print(sink, written++ ? "," : ",\"attrs\":{");
        sg_sink_put(sink, labels);
    }
    if (body.bytes) {
        sg_sink_print(sink, written++ ? "," : ",\"attrs\":{");
        write_body_text(sink, body);
    }
    if (written) sg_sink_print(sink, "}");
    for (uint32_t i = 0; i < attrs.count; i++) {
        if (attrs.items[i].type != SG_ATTR_FOREIGN ||
            sg_label_read(graph->pool, attrs.items[i]).key.bytes)
            continue;
        sg_sink_print(sink, ",");
        write_member(sink, attrs.strings, attrs.items[i]);
    }
}

static void write_attrs_and_bodies(writer w, const sg_graph *graph, uint32_t id) {
    const sg_node *node = sg_graph_node(graph, id);
    const sg_extras *extras = sg_node_extras(graph, id);
    sg_sink first_body = {0};
    sg_text text = {0};
    if (extras->bodies.count && w.body_as_text[node->op]) {
        write_graph((writer){w.body_as_text, &first_body, NULL}, sg_node_body(graph, id, 0), true);
        if (first_body.failure) w.sink->failure = first_body.failure;
        text = sg_sink_text(&first_body);
    }
    write_attrs(w.sink, graph, node->attrs, sg_label_writer_node(w.labels, id), text);
    for (uint32_t i = 0; i < extras->bodies.count; i++) {
        sg_sink_print(w.sink, i ? "," : ",\"subgraphs\":[");
        if (i == 0 && text.bytes)
            sg_sink_put(w.sink, text);
        else
            write_graph(w, sg_node_body(graph, id, i), true);
    }
    if (extras->bodies.count) sg_sink_print(w.sink, "]");
    sg_sink_release(&first_body);
}

static void write_node(writer w, const sg_graph *graph, uint32_t id) {
    const sg_node *node = sg_graph_node(graph, id);
    const sg_extras *extras = sg_node_extras(graph, id);
    sg_sink_print(w.sink, "\n{\"op\":");
    sg_json_write_string(w.sink, sg_pool_op_name(graph->pool, node->op));
    sg_sink_print(w.sink, ",\"name\":");
    sg_json_write_string(w.sink, sg_graph_string(graph, node->name));
    sg_sink_print(w.sink, ",\"inputs\":[");
    for (uint32_t i = 0; i < node->inputs.count; i++) {
        write_separator(w.sink, i);
        write_edge(w.sink, graph, sg_node_input(graph, id, i));
    }
    sg_sink_print(w.sink, "]");
    for (uint32_t i = 0; i < extras->control_deps.count; i++) {
        sg_sink_print(w.sink, i ? "," : ",\"control_deps\":[");
        sg_sink_number(w.sink, sg_node_control_dep(graph, id, i));
    }
    if (extras->control_deps.count) sg_sink_print(w.sink, "]");
    if (node->attrs.count || extras->bodies.count) write_attrs_and_bodies(w, graph, id);
    sg_sink_print(w.sink, "}");
}

/* MXNet ignores it, but other readers of the format do not. */
static void write_node_row_ptr(sg_sink *sink, const sg_graph *graph) {
    sg_sink_print(sink, ",\n\"node_row_ptr\":[0");
    uint64_t total = 0;
    for (uint32_t id = 0; id < graph->nodes.count; id++) {
        total += graph->nodes.items[id].outputs.count + sg_node_extras(graph, id)->hidden_outputs;
        sg_sink_print(sink, ",");
        sg_sink_number(sink, total);
    }
    sg_sink_print(sink, "]");
}

static void write_graph(writer w, const sg_graph *graph, bool is_body) {
    sg_label_writer labels = {.graph = graph};
    w.labels = &labels;
    sg_sink_print(w.sink, "{\"nodes\":[");
    for (uint32_t id = 0; id < graph->nodes.count; id++) {
        write_separator(w.sink, id);
        write_node(w, graph, id);
    }
    sg_sink_print(w.sink, "\n],\"arg_nodes\":[");
    for (uint32_t id = 0, count = 0; id < graph->nodes.count; id++) {
        if (!sg_node_is_variable(graph, id)) continue;
        write_separator(w.sink, count++);
        sg_sink_number(w.sink, id);
    }
    sg_sink_print(w.sink, "],\"heads\":[");
    for (uint32_t i = 0; i < graph->outputs.count; i++) {
        write_separator(w.sink, i);
        write_edge(w.sink, graph, (sg_edge){.value = graph->outputs.items[i]});
    }
    sg_sink_print(w.sink, "]");
    if (!is_body) write_node_row_ptr(w.sink, graph);
    write_attrs(w.sink, graph, graph->own_attrs, sg_label_writer_graph(&labels), (sg_text){0});
    sg_label_writer_finish(&labels, w.sink);
    sg_sink_print(w.sink, is_body ? "}" : "}\n");
}

/* Refuses to write what could not be read again. */
static sg_status check_depth(const bool *body_as_text, const sg_graph *graph, int bodies_left,
                             int texts_left, sg_error *err) {
    for (uint32_t id = 0; graph->bodies.count && id < graph->nodes.count; id++) {
        const sg_node *node = sg_graph_node(graph, id);
        for (uint32_t i = 0; i < sg_node_extras(graph, id)->bodies.count; i++) {
            int texts = texts_left - body_as_text[node->op];
            if (bodies_left == 0 || texts < 0)
                return SG_FAIL(err, SG_ERR_INVALID,
                               "node '%.*s': expected bodies nested at most %d deep, and those of "
                               "%s at most %d deep; inline the graph first",
                               SG_SHOWN(sg_graph_string(graph, node->name)), SG_MOST_BODY_DEPTH,
                               sg_mxnet_format.subgraph_op, SG_MXNET_MOST_TEXT_DEPTH);
            SG_TRY(
                check_depth(body_as_text, sg_node_body(graph, id, i), bodies_left - 1, texts, err));
        }
    }
    return SG_OK;
}

sg_status sg_mxnet_write(const sg_registry *registry, sg_graph *graph, sg_destination to,
                         sg_error *err) {
    sg_sink *sink = to.sink;
    SG_TRY(sg_graph_check_outputs(graph, err));
    uint32_t op_count = graph->pool->ops.texts.count;
    bool *body_as_text = SG_ALLOCATE(bool, op_count);
    if (!body_as_text) return SG_OUT_OF_MEMORY(err);
    for (uint32_t id = 0; id < op_count; id++) {
        const sg_op *op = sg_registry_find_id(registry, graph->pool, id);
        body_as_text[id] = op && op->body_text_attr;
    }
    sg_status status =
        check_depth(body_as_text, graph, SG_MOST_BODY_DEPTH, SG_MXNET_MOST_TEXT_DEPTH, err);
    sg_graph *arranged = status == SG_OK ? sg_mxnet_arrange(graph) : NULL;
    if (arranged)
        write_graph((writer){body_as_text, sink, NULL}, arranged, false);
    else if (status == SG_OK)
        status = SG_OUT_OF_MEMORY(err);
    sg_graph_free(arranged);
    free(body_as_text);
    return status;
}
