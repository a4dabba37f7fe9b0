#include "graph/sources.h"

bool sg_node_stands_for_body(const sg_graph *graph, uint32_t node) {
    if (sg_node_fits_body(graph, node)) return true;
    const char *key = graph->pool->format->extra_inputs_attr;
    if (!key || sg_node_extras(graph, node)->bodies.count != 1) return false;
    const sg_node *record = sg_graph_node(graph, node);
    const sg_graph *body = sg_node_body(graph, node, 0);
    uint32_t extra = sg_number_read(sg_attrs_get(sg_node_attrs(graph, node), key));
    return (uint64_t)body->inputs.count + extra == record->inputs.count &&
           body->outputs.count == record->outputs.count;
}

void sg_sources_in_order(const sg_graph *graph, uint32_t node, uint32_t index, sg_source *sources) {
    uint32_t count = sg_node_body(graph, node, index)->inputs.count;
    for (uint32_t i = 0; i < count && i < sg_graph_node(graph, node)->inputs.count; i++)
        sources[i].position = i;
}

static void find_captures(const sg_graph *graph, uint32_t node, uint32_t index,
                          sg_source *sources) {
    uint32_t position = sg_graph_node(graph, node)->inputs.count - sg_node_captures(graph, node);
    for (uint32_t at = 0; at <= index; at++) {
        const sg_graph *body = sg_node_body(graph, node, at);
        for (uint32_t i = 0; i < body->inputs.count; i++) {
            if (sg_value_stated(body, body->inputs.items[i]).binding != SG_CAPTURED) continue;
            if (at == index) sources[i].position = position;
            position++;
        }
    }
}

bool sg_body_sources(const sg_graph *graph, uint32_t node, uint32_t index, sg_source *sources) {
    const sg_format *format = graph->pool->format;
    uint32_t count = sg_node_body(graph, node, index)->inputs.count;
    for (uint32_t i = 0; i < count; i++) sources[i] = (sg_source){SG_NONE, SG_SEEN_WHOLE};
    if (sg_node_captures(graph, node))
        find_captures(graph, node, index, sources);
    else if (sg_node_stands_for_body(graph, node))
        sg_sources_in_order(graph, node, index, sources);
    else if (format->find_sources && !format->find_sources(graph, node, index, sources))
        return false;
    /* A file may say anything. */
    for (uint32_t i = 0; i < count; i++) {
        uint32_t position = sources[i].position;
        if (position >= sg_graph_node(graph, node)->inputs.count ||
            sg_node_input(graph, node, position).value == SG_NONE)
            sources[i].position = SG_NONE;
    }
    return true;
}
