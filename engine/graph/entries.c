#include "graph/entries.h"

sg_text sg_node_entry(const sg_graph *graph, uint32_t node) {
    uint32_t entry = sg_node_extras(graph, node)->entry;
    return entry ? sg_graph_string(graph, graph->pool->entries.items[entry - 1]) : (sg_text){0};
}

static bool set_entry(sg_graph *graph, uint32_t node, uint32_t entry) {
    sg_extras *extras = sg_graph_own_extras(graph, node);
    if (extras) extras->entry = entry;
    return extras != NULL;
}

bool sg_node_set_entry(sg_graph *graph, uint32_t node, sg_text name) {
    sg_ids *entries = &graph->pool->entries;
    uint32_t id = sg_strings_intern(&graph->pool->strings, name), place = entries->count;
    while (place && entries->items[place - 1] != id) place--;
    if (id == SG_NONE || (!place && !SG_PUSH(*entries, id))) return false;
    return set_entry(graph, node, place ? place : entries->count);
}

bool sg_value_pass_on_entry(sg_graph *graph, uint32_t old_value, uint32_t new_value) {
    uint32_t entry = sg_node_extras(graph, sg_value_node(graph, old_value))->entry;
    uint32_t maker = sg_value_node(graph, new_value);
    if (!entry || sg_node_extras(graph, maker)->entry) return true;
    return sg_stated_has_weight(sg_value_stated(graph, new_value)) ||
           set_entry(graph, maker, entry);
}

bool sg_graph_has_entry(const sg_graph *graph, uint32_t entry) {
    for (uint32_t node = 0; node < graph->nodes.count; node++)
        if (sg_node_extras(graph, node)->entry == entry) return true;
    return false;
}

/* Gives either end of each edge into the node the entry of the other. */
static sg_status share_with_inputs(sg_graph *graph, uint32_t node, bool *has_changed,
                                   sg_error *err) {
    for (uint32_t i = 0; i < sg_graph_node(graph, node)->inputs.count; i++) {
        uint32_t value = sg_node_input(graph, node, i).value;
        if (value == SG_NONE || sg_stated_has_weight(sg_value_stated(graph, value))) continue;
        uint32_t source = sg_value_node(graph, value);
        uint32_t own = sg_node_extras(graph, node)->entry;
        uint32_t other = sg_node_extras(graph, source)->entry;
        if (own == other) continue;
        if (own && other)
            return SG_FAIL(err, SG_ERR_INVALID,
                           "node '%.*s' of the entry '%.*s' reads a value of the entry '%.*s'; "
                           "entries share only weights",
                           SG_SHOWN(sg_node_name_text(graph, node)),
                           SG_SHOWN(sg_node_entry(graph, node)),
                           SG_SHOWN(sg_node_entry(graph, source)));
        if (!set_entry(graph, own ? source : node, own ? own : other)) return SG_OUT_OF_MEMORY(err);
        *has_changed = true;
    }
    return SG_OK;
}

sg_status sg_graph_settle_entries(sg_graph *graph, sg_error *err) {
    for (bool has_changed = graph->pool->entries.count > 0; has_changed;) {
        has_changed = false;
        for (uint32_t node = 0; node < graph->nodes.count; node++)
            SG_TRY(share_with_inputs(graph, node, &has_changed, err));
        for (uint32_t node = graph->nodes.count; node-- > 0;)
            SG_TRY(share_with_inputs(graph, node, &has_changed, err));
    }
    return SG_OK;
}
