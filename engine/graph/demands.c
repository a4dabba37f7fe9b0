#include "graph/demands.h"

#include "graph/labels.h"

static sg_text demand_of(const sg_graph *graph, uint32_t node, const char *key) {
    sg_attrs attrs = sg_node_attrs(graph, node);
    for (uint32_t i = 0; graph->pool->has_demands && i < attrs.count; i++) {
        sg_label pair = sg_label_read(graph->pool, attrs.items[i]);
        if (sg_text_is(pair.key, key)) return pair.value;
    }
    return (sg_text){0};
}

sg_text sg_node_refusal(const sg_graph *graph, uint32_t node) {
    return demand_of(graph, node, SG_REFUSED_KEY);
}

bool sg_graph_units(const sg_graph *graph, sg_lists *units) {
    if (!graph->pool->has_demands) return true;
    sg_strings names = {0};
    uint32_t *unit_of = sg_ids_new(graph->nodes.count);
    bool ok = unit_of != NULL;
    for (uint32_t node = 0; ok && node < graph->nodes.count; node++) {
        sg_text name = demand_of(graph, node, SG_UNIT_KEY);
        ok = !name.bytes || (unit_of[node] = sg_strings_intern(&names, name)) != SG_NONE;
    }
    ok = ok && sg_lists_gather(unit_of, graph->nodes.count, names.texts.count, units);
    free(unit_of);
    sg_strings_release(&names);
    return ok;
}
