#include "grouping/totals.h"

bool sg_totals_init(sg_totals *totals, const sg_atoms *atoms, const sg_strategy *strategy,
                    sg_error *err) {
    const sg_graph *graph = atoms->plan->graph;
    *totals = (sg_totals){.atoms = atoms, .strategy = strategy, .err = err};
    if (strategy->cost_of) totals->costs = SG_ALLOCATE(double, graph->nodes.count);
    if (strategy->weigh) totals->values = SG_ALLOCATE(sg_value_weight, graph->values.count);
    for (uint32_t node = 0; totals->costs && node < graph->nodes.count; node++)
        totals->costs[node] = -1;
    return (totals->costs || !strategy->cost_of) && (totals->values || !strategy->weigh);
}

void sg_totals_release(sg_totals *totals) {
    free(totals->costs);
    free(totals->values);
}

void sg_totals_clear(sg_totals *totals) {
    totals->region++;
    totals->cost = (sg_sum){0};
    totals->bytes = 0;
}

sg_status sg_totals_cost_of(sg_totals *totals, uint32_t node, double *cost) {
    if (totals->costs && totals->costs[node] < 0)
        SG_TRY(totals->strategy->cost_of(totals->strategy->user, node, &totals->costs[node],
                                         totals->err));
    *cost = totals->costs ? totals->costs[node] : 1;
    return SG_OK;
}

sg_status sg_totals_bytes_of(sg_totals *totals, uint32_t node, uint32_t value, double *bytes) {
    sg_value_weight *weight = &totals->values[value];
    if (!weight->is_weighed)
        SG_TRY(totals->strategy->weigh(totals->strategy->user, node, value, &weight->bytes,
                                       totals->err));
    weight->is_weighed = true;
    *bytes = weight->bytes;
    return SG_OK;
}

static sg_status add_weight(sg_totals *totals, uint32_t node, uint32_t value, bool joins) {
    sg_value_weight *weight = value == SG_NONE ? NULL : &totals->values[value];
    if (!weight || weight->trial == totals->trial || weight->region == totals->region) return SG_OK;
    double bytes = 0;
    SG_TRY(sg_totals_bytes_of(totals, node, value, &bytes));
    *weight = (sg_value_weight){bytes, joins ? totals->region : 0, totals->trial, true, true};
    totals->bytes += bytes;
    return SG_OK;
}

static sg_status add_weights(sg_totals *totals, uint32_t node, bool joins) {
    const sg_graph *graph = totals->atoms->plan->graph;
    const sg_node *record = sg_graph_node(graph, node);
    /* A weight that a node holds takes as much room as one that enters. */
    if (graph->pool->format->stored_tensors && !record->inputs.count && record->outputs.count)
        return add_weight(totals, node, record->outputs.first, joins);
    for (uint32_t i = 0; i < record->inputs.count; i++)
        SG_TRY(add_weight(totals, node, sg_node_input(graph, node, i).value, joins));
    /* A constant that the region now computes no longer enters it. */
    for (uint32_t i = 0; i < record->outputs.count; i++) {
        sg_value_weight *weight = &totals->values[record->outputs.first + i];
        if (weight->region == totals->region && weight->is_input) totals->bytes -= weight->bytes;
        weight->trial = totals->trial;
        if (!joins) continue;
        weight->region = totals->region;
        weight->is_input = false;
    }
    return SG_OK;
}

static sg_status add_nodes(sg_totals *totals, uint32_t atom, bool joins) {
    totals->trial++;
    SG_FOR_EACH_NODE(node, totals->atoms, atom) {
        double cost = 0;
        SG_TRY(sg_totals_cost_of(totals, node, &cost));
        sg_sum_add(&totals->cost, cost);
        if (totals->values) SG_TRY(add_weights(totals, node, joins));
    }
    return SG_OK;
}

const char *sg_totals_excess(const sg_totals *totals) {
    if (sg_sum_total(totals->cost) > totals->strategy->bounds.max_cost) return "over max_cost";
    return totals->bytes > totals->strategy->bounds.max_weight_bytes ? "over max_weight_bytes"
                                                                     : NULL;
}

sg_status sg_totals_try(sg_totals *totals, uint32_t atom, const char **excess) {
    *excess = NULL;
    if (!totals->values && isinf(totals->strategy->bounds.max_cost)) return SG_OK;
    sg_sum cost = totals->cost;
    double bytes = totals->bytes;
    SG_TRY(add_nodes(totals, atom, false));
    *excess = sg_totals_excess(totals);
    totals->cost = cost;
    totals->bytes = bytes;
    return SG_OK;
}

sg_status sg_totals_add(sg_totals *totals, uint32_t atom) { return add_nodes(totals, atom, true); }
