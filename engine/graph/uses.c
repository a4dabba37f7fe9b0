#include "graph/uses.h"

static bool index_edges(sg_uses *uses, const sg_graph *graph) {
    sg_lists read = {0}; /* For each edge, its value if it has one. */
    bool ok = true;
    for (uint32_t i = 0; ok && i < graph->edges.count; i++) {
        sg_edge edge = graph->edges.items[i];
        if (edge.writes) uses->flags[edge.value] |= SG_USE_WRITTEN;
        ok = (edge.value == SG_NONE || sg_lists_add(&read, edge.value)) && sg_lists_close(&read);
    }
    ok = ok && sg_lists_invert(&read, graph->values.count, &uses->readers);
    sg_lists_release(&read);
    return ok;
}

sg_uses *sg_uses_new(const sg_graph *graph) {
    sg_uses *uses = calloc(1, sizeof *uses);
    if (!uses) return NULL;
    uses->owners = sg_ids_new(graph->edges.count);
    uses->flags = SG_ALLOCATE(uint8_t, graph->values.count);
    if (!uses->owners || !uses->flags || !index_edges(uses, graph)) {
        sg_uses_free(uses);
        return NULL;
    }
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        sg_span inputs = sg_graph_node(graph, node)->inputs;
        for (uint32_t i = 0; i < inputs.count; i++) uses->owners[inputs.first + i] = node;
    }
    for (uint32_t i = 0; i < graph->outputs.count; i++)
        uses->flags[graph->outputs.items[i]] |= SG_USE_OUTPUT;
    return uses;
}

void sg_uses_free(sg_uses *uses) {
    if (!uses) return;
    sg_lists_release(&uses->readers);
    free(uses->owners);
    free(uses->flags);
    free(uses);
}
