#include "partition/scale.h"

bool sg_scale_init(sg_scale *scale, const sg_atoms *atoms, const sg_strategy *strategy,
                   sg_error *err) {
    const sg_graph *graph = atoms->plan->graph;
    *scale = (sg_scale){.atoms = atoms, .strategy = strategy, .err = err};
    if (strategy->cost_of) scale->costs = SG_ALLOCATE(double, graph->nodes.count);
    if (strategy->weigh) scale->values = SG_ALLOCATE(sg_value_load, graph->values.count);
    for (uint32_t node = 0; scale->costs && node < graph->nodes.count; node++)
        scale->costs[node] = -1;
    return (scale->costs || !strategy->cost_of) && (scale->values || !strategy->weigh);
}

void sg_scale_release(sg_scale *scale) {
    free(scale->costs);
    free(scale->values);
}

void sg_scale_clear(sg_scale *scale) {
    scale->region++;
    scale->cost = scale->bytes = 0;
}

static sg_status add_weight(sg_scale *scale, uint32_t node, uint32_t value, bool joins) {
    sg_value_load *load = value == SG_NONE ? NULL : &scale->values[value];
    if (!load || load->trial == scale->trial || load->region == scale->region) return SG_OK;
    if (!load->is_weighed)
        SG_TRY(
            scale->strategy->weigh(scale->strategy->user, node, value, &load->bytes, scale->err));
    *load = (sg_value_load){load->bytes, joins ? scale->region : 0, scale->trial, true, true};
    scale->bytes += load->bytes;
    return SG_OK;
}

static sg_status add_weights(sg_scale *scale, uint32_t node, bool joins) {
    const sg_graph *graph = scale->atoms->plan->graph;
    const sg_node *record = sg_graph_node(graph, node);
    /* A weight that a node holds takes as much room as one that enters. */
    if (graph->pool->format->holds_weights && !record->inputs.count && record->outputs.count)
        return add_weight(scale, node, record->outputs.first, joins);
    for (uint32_t i = 0; i < record->inputs.count; i++)
        SG_TRY(add_weight(scale, node, sg_node_input(graph, node, i).value, joins));
    /* A constant that the region now computes no longer enters it. */
    for (uint32_t i = 0; i < record->outputs.count; i++) {
        sg_value_load *load = &scale->values[record->outputs.first + i];
        if (load->region == scale->region && load->is_input) scale->bytes -= load->bytes;
        load->trial = scale->trial;
        if (!joins) continue;
        load->region = scale->region;
        load->is_input = false;
    }
    return SG_OK;
}

static sg_status add_nodes(sg_scale *scale, uint32_t atom, bool joins) {
    scale->trial++;
    for (uint32_t i = 0, node; (node = sg_atom_node(scale->atoms, atom, i)) != SG_NONE; i++) {
        if (scale->costs && scale->costs[node] < 0)
            SG_TRY(scale->strategy->cost_of(scale->strategy->user, node, &scale->costs[node],
                                            scale->err));
        scale->cost += scale->costs ? scale->costs[node] : 1;
        if (scale->values) SG_TRY(add_weights(scale, node, joins));
    }
    return SG_OK;
}

const char *sg_scale_excess(const sg_scale *scale) {
    if ((double)scale->cost > scale->strategy->bounds.max_cost) return "over max_cost";
    return scale->bytes > scale->strategy->bounds.max_weight_bytes ? "over max_weight_bytes" : NULL;
}

sg_status sg_scale_try(sg_scale *scale, uint32_t atom, const char **excess) {
    *excess = NULL;
    if (!scale->values && isinf(scale->strategy->bounds.max_cost)) return SG_OK;
    long double cost = scale->cost;
    double bytes = scale->bytes;
    SG_TRY(add_nodes(scale, atom, false));
    *excess = sg_scale_excess(scale);
    scale->cost = cost;
    scale->bytes = bytes;
    return SG_OK;
}

sg_status sg_scale_add(sg_scale *scale, uint32_t atom) { return add_nodes(scale, atom, true); }
