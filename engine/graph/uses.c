#include "graph/uses.h"

bool sg_uses_cover(sg_uses *uses, const sg_graph *graph) {
    while (uses->values.count < graph->values.capacity)
        if (!SG_PUSH(uses->values, (sg_value_uses){0})) return false;
    return SG_RESERVE(uses->edges, graph->edges.capacity);
}

bool sg_uses_init(sg_uses *uses, const sg_graph *graph) {
    if (!SG_RESERVE(uses->values, graph->values.capacity) || !sg_uses_cover(uses, graph)) {
        sg_uses_release(uses);
        return false;
    }
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        sg_span inputs = sg_graph_node(graph, node)->inputs;
        for (uint32_t i = 0; i < inputs.count; i++)
            sg_uses_link(uses, graph, node, inputs.first + i);
    }
    for (uint32_t i = 0; i < graph->outputs.count; i++)
        uses->values.items[graph->outputs.items[i]].is_output = true;
    return true;
}

void sg_uses_link(sg_uses *uses, const sg_graph *graph, uint32_t node, uint32_t edge) {
    sg_edge record = graph->edges.items[edge];
    if (record.value == SG_NONE) return;
    sg_value_uses *value = &uses->values.items[record.value];
    sg_reader *edges = uses->edges.items;
    if (!value->readers) value->first_reader = edges[edge].previous = edge;
    uint32_t first = value->first_reader, last = edges[first].previous;
    edges[edge] = (sg_reader){node, last, first};
    edges[last].next = edges[first].previous = edge;
    value->readers++;
    value->writers += record.writes;
}

void sg_uses_unlink(sg_uses *uses, const sg_graph *graph, uint32_t edge) {
    sg_edge record = graph->edges.items[edge];
    if (record.value == SG_NONE) return;
    sg_value_uses *value = &uses->values.items[record.value];
    sg_reader *edges = uses->edges.items, reader = edges[edge];
    edges[reader.previous].next = reader.next;
    edges[reader.next].previous = reader.previous;
    if (value->first_reader == edge) value->first_reader = reader.next;
    value->readers--;
    value->writers -= record.writes;
}

void sg_uses_release(sg_uses *uses) {
    free(uses->values.items);
    free(uses->edges.items);
    *uses = (sg_uses){0};
}
