#include "cost/flow.h"

static bool add_value(sg_flow *flow, uint32_t *last_pins, uint32_t node, uint32_t value) {
    if (value == SG_NONE || last_pins[value] == node) return true;
    last_pins[value] = node;
    return sg_lists_add(&flow->values, value);
}

static bool list_values(sg_flow *flow, uint32_t *last_pins) {
    const sg_graph *graph = flow->graph;
    bool ok = true;
    for (uint32_t node = 0; ok && node < flow->node_count; node++) {
        const sg_node *record = sg_graph_node(graph, node);
        for (uint32_t i = 0; ok && i < record->inputs.count; i++)
            ok = add_value(flow, last_pins, node, sg_node_input(graph, node, i).value);
        for (uint32_t value = record->outputs.first;
             ok && value < record->outputs.first + record->outputs.count; value++) {
            flow->is_at_host[value] = record->op == SG_NONE;
            ok = record->op == SG_NONE || add_value(flow, last_pins, node, value);
        }
        ok = ok && sg_lists_close(&flow->values);
    }
    for (uint32_t i = 0; i < graph->outputs.count; i++)
        flow->is_at_host[graph->outputs.items[i]] = true;
    return ok && sg_lists_invert(&flow->values, flow->value_count, &flow->pins);
}

bool sg_flow_init(sg_flow *flow, const sg_graph *graph) {
    *flow = (sg_flow){graph, graph->nodes.count, graph->values.count,
                      .is_at_host = SG_ALLOCATE(bool, graph->values.count)};
    sg_dependencies dependencies = {0};
    uint32_t *last_pins = sg_ids_new(flow->value_count);
    bool ok = last_pins && flow->is_at_host && sg_dependencies_init(&dependencies, graph) &&
              sg_dependencies_list(&dependencies, &flow->before, &flow->after) &&
              list_values(flow, last_pins);
    sg_dependencies_release(&dependencies);
    free(last_pins);
    return ok;
}

void sg_flow_release(sg_flow *flow) {
    sg_lists_release(&flow->before);
    sg_lists_release(&flow->after);
    sg_lists_release(&flow->pins);
    sg_lists_release(&flow->values);
    free(flow->is_at_host);
    *flow = (sg_flow){0};
}
