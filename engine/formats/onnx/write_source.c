/* Writes a graph that is as it was read, by copying its bytes. Only the metadata of its nodes,
 * which has the labels, comes from memory. So nothing else can change, however odd the file is. */
#include "formats/onnx/writer.h"

/* The writing of one node. */
typedef struct {
    sg_onnx_writer *writer;
    const sg_graph *graph;
    uint32_t node, next_body;
} node_writer;

static void write_attribute(node_writer *here, sg_text attribute) {
    sg_message *out = &here->writer->message;
    sg_opening opening = sg_put_open(out, NODE_ATTRIBUTE);
    for (sg_field field; sg_wire_next(&attribute, &field);) {
        if (field.tag != ATTRIBUTE_GRAPH && field.tag != ATTRIBUTE_GRAPHS) {
            sg_onnx_copy_field(here->writer, SG_ATTRIBUTE, field);
            continue;
        }
        sg_opening body = sg_put_open(out, field.tag);
        sg_onnx_write_source(here->writer,
                             sg_node_body(here->graph, here->node, here->next_body++));
        sg_put_close(out, body);
    }
    sg_put_close(out, opening);
}

static void write_node(node_writer here, sg_text source) {
    sg_message *out = &here.writer->message;
    sg_opening opening = sg_put_open(out, GRAPH_NODE);
    for (sg_field field; sg_wire_next(&source, &field);) {
        if (field.tag == NODE_ATTRIBUTE)
            write_attribute(&here, field.content);
        else if (field.tag != NODE_METADATA)
            sg_put_raw(out, field.whole);
    }
    sg_attrs attrs = sg_node_attrs(here.graph, here.node);
    for (uint32_t i = 0; i < attrs.count; i++) {
        sg_text field = sg_graph_string(here.graph, attrs.items[i].value);
        if (attrs.items[i].type == SG_ATTR_FOREIGN && sg_wire_find(field, NODE_METADATA).tag)
            sg_put_raw(out, field);
    }
    sg_put_close(out, opening);
}

void sg_onnx_write_source(sg_onnx_writer *writer, const sg_graph *graph) {
    uint32_t *by_file_id = sg_ids_new(graph->nodes.count), position = 0;
    if (!sg_onnx_note(writer, by_file_id)) return;
    for (uint32_t node = 0; node < graph->nodes.count; node++)
        by_file_id[sg_graph_node(graph, node)->file_id] = node;
    sg_text rest = graph->source;
    for (sg_field field; sg_wire_next(&rest, &field);) {
        if (field.tag == GRAPH_NODE)
            write_node((node_writer){writer, graph, by_file_id[position++], 0}, field.content);
        else
            sg_onnx_copy_field(writer, SG_GRAPH, field);
    }
    free(by_file_id);
}
