/* The functions call each other once per level of nesting, which readers limit. */
#include "facts/kinds.h"

#include "graph/sources.h"

void sg_kind_finder_release(sg_kind_finder *finder) { free(finder->ops.items); }

/* A pass may have added operators to the pool since the last time. */
static bool look_up_ops(sg_kind_finder *finder, sg_pool *pool) {
    while (finder->ops.count < pool->ops.texts.count) {
        const sg_op *op = sg_registry_find_id(finder->registry, pool, finder->ops.count);
        sg_op_traits traits = {op, op && sg_op_matches(op, sg_text_of("@random")),
                               op && sg_op_matches(op, sg_text_of("@shape"))};
        if (!SG_PUSH(finder->ops, traits)) return false;
    }
    return true;
}

static sg_source *sources_of(const sg_graph *graph, uint32_t node, uint32_t index) {
    sg_source *sources = SG_ALLOCATE(sg_source, sg_node_body(graph, node, index)->inputs.count);
    if (sources && sg_body_sources(graph, node, index, sources)) return sources;
    free(sources);
    return NULL;
}

static uint8_t read_by_operator(const sg_op *op, const sg_graph *graph, uint32_t node,
                                uint32_t position) {
    const sg_input *input = op ? sg_op_input(op, sg_node_attrs(graph, node), position) : NULL;
    if (sg_node_input(graph, node, position).writes && !sg_input_is_statistic(input))
        return SG_IS_READ | SG_READ_AS_DATA | SG_IS_CHANGED;
    return sg_input_is_weight(input) ? SG_IS_READ : SG_IS_READ | SG_READ_AS_DATA;
}

static bool reads_what_matters(const sg_graph *graph, uint32_t node, bool model_has_weights) {
    for (uint32_t i = 0; i < sg_graph_node(graph, node)->inputs.count; i++) {
        sg_edge edge = sg_node_input(graph, node, i);
        if (edge.value != SG_NONE && sg_node_is_variable(graph, sg_value_node(graph, edge.value)) &&
            sg_kind_goes_by_reads(sg_value_stated(graph, edge.value), model_has_weights,
                                  edge.writes))
            return true;
    }
    return false;
}

/* For each value, its reads. They are whole only for the variables that go by them. */
static uint8_t *find_all_reads(const sg_registry *registry, const sg_graph *graph,
                               bool model_has_weights) {
    uint8_t *of_value = SG_ALLOCATE(uint8_t, graph->values.count);
    uint8_t *of_edge = SG_ALLOCATE(uint8_t, graph->edges.count);
    bool ok = of_value && of_edge;
    for (uint32_t node = 0; ok && node < graph->nodes.count; node++) {
        if (!reads_what_matters(graph, node, model_has_weights)) continue;
        sg_span inputs = sg_graph_node(graph, node)->inputs;
        ok = sg_find_reads(registry, graph, node, &of_edge[inputs.first]);
        for (uint32_t edge = inputs.first; edge < inputs.first + inputs.count; edge++)
            if (graph->edges.items[edge].value != SG_NONE)
                of_value[graph->edges.items[edge].value] |= of_edge[edge];
    }
    free(of_edge);
    if (ok) return of_value;
    free(of_value);
    return NULL;
}

static bool add_reads_of_body(const sg_registry *registry, const sg_graph *graph, uint32_t node,
                              uint32_t index, uint8_t *reads) {
    const sg_graph *body = sg_node_body(graph, node, index);
    sg_source *sources = sources_of(graph, node, index);
    uint8_t *inner = sources ? find_all_reads(registry, body, false) : NULL;
    bool ok = inner != NULL;
    for (uint32_t i = 0; ok && i < body->inputs.count; i++) {
        if (sources[i].position == SG_NONE) continue;
        uint8_t read =
            sources[i].role == SG_SEEN_WHOLE ? inner[body->inputs.items[i]] : SG_READ_AS_DATA;
        reads[sources[i].position] |= SG_IS_READ | read;
    }
    free(sources);
    free(inner);
    return ok;
}

bool sg_find_reads(const sg_registry *registry, const sg_graph *graph, uint32_t node,
                   uint8_t *reads) {
    const sg_node *record = sg_graph_node(graph, node);
    const sg_op *op = sg_registry_find_id(registry, graph->pool, record->op);
    for (uint32_t i = 0; i < record->inputs.count; i++) reads[i] = 0;
    for (uint32_t index = 0; index < sg_node_extras(graph, node)->bodies.count; index++)
        if (!add_reads_of_body(registry, graph, node, index, reads)) return false;
    for (uint32_t i = 0; i < record->inputs.count; i++)
        if (!reads[i]) reads[i] = read_by_operator(op, graph, node, i);
    return true;
}

bool sg_kind_goes_by_reads(sg_stated variable, bool model_has_weights, bool is_written) {
    return sg_stated_has_weight(variable) ? is_written || variable.is_aux : !model_has_weights;
}

sg_kind sg_variable_kind(sg_stated variable, bool model_has_weights, uint8_t reads) {
    if (sg_stated_has_weight(variable))
        return reads & SG_IS_CHANGED ? SG_KIND_DATA : SG_KIND_CONSTANT;
    return !model_has_weights && reads == SG_IS_READ ? SG_KIND_CONSTANT : SG_KIND_DATA;
}

static bool is_random(const sg_kind_finder *finder, const sg_graph *graph, uint32_t node) {
    const sg_node *record = sg_graph_node(graph, node);
    if (record->op == SG_NONE) return false;
    sg_op_traits op = finder->ops.items[record->op];
    uint32_t input = op.record ? op.record->random_with_input : 0;
    if (op.is_random || (input && input <= record->inputs.count &&
                         sg_node_input(graph, node, input - 1).value != SG_NONE))
        return true;
    for (uint32_t index = 0; index < sg_node_extras(graph, node)->bodies.count; index++) {
        const sg_graph *body = sg_node_body(graph, node, index);
        for (uint32_t inner = 0; inner < body->nodes.count; inner++)
            if (is_random(finder, body, inner)) return true;
    }
    return false;
}

static sg_kind kind_of_operator(const sg_kind_finder *finder, const sg_graph *graph, uint32_t node,
                                const sg_fact *kinds) {
    const sg_node *record = sg_graph_node(graph, node);
    if (sg_node_extras(graph, node)->state) return SG_KIND_DATA;
    sg_op_traits op = finder->ops.items[record->op];
    /* An unknown operator without inputs may be a source of data. */
    sg_fact kind = op.record || record->inputs.count ? SG_KIND_CONSTANT : SG_KIND_DATA;
    for (uint32_t i = 0; kind != SG_KIND_DATA && i < record->inputs.count; i++) {
        uint32_t value = sg_node_input(graph, node, i).value;
        if (value != SG_NONE && kinds[value] > kind) kind = kinds[value];
    }
    if (kind != SG_KIND_DATA && is_random(finder, graph, node)) kind = SG_KIND_DATA;
    return kind == SG_KIND_DATA && op.reads_shape ? SG_KIND_SHAPE : (sg_kind)kind;
}

bool sg_find_output_kinds(sg_kind_finder *finder, const sg_graph *graph, uint32_t node,
                          const sg_fact *kinds, sg_fact *outputs) {
    uint32_t count = sg_graph_node(graph, node)->outputs.count;
    if (!look_up_ops(finder, graph->pool)) return false;
    if (!sg_node_fits_body(graph, node)) {
        sg_kind kind = kind_of_operator(finder, graph, node, kinds);
        for (uint32_t i = 0, first = sg_graph_node(graph, node)->outputs.first; i < count; i++)
            outputs[i] = sg_value_has_effect(graph, first + i) ? SG_KIND_DATA : kind;
        return true;
    }
    sg_fact *inner = sg_body_kinds(finder, graph, node, 0, kinds);
    if (!inner) return false;
    for (uint32_t i = 0; i < count; i++)
        outputs[i] = inner[sg_node_body(graph, node, 0)->outputs.items[i]];
    free(inner);
    return true;
}

/* It takes over `kinds`, which has those of the variables, or is NULL. */
static sg_fact *sweep(sg_kind_finder *finder, const sg_graph *graph, sg_fact *kinds) {
    for (uint32_t node = 0; kinds && node < graph->nodes.count; node++) {
        const sg_node *record = sg_graph_node(graph, node);
        if (record->op == SG_NONE ||
            sg_find_output_kinds(finder, graph, node, kinds, &kinds[record->outputs.first]))
            continue;
        free(kinds);
        return NULL;
    }
    return kinds;
}

sg_fact *sg_model_kinds(sg_kind_finder *finder, const sg_graph *graph) {
    bool has_weights = sg_graph_count_given_weights(graph) || graph->pool->format->stored_tensors;
    uint8_t *reads = find_all_reads(finder->registry, graph, has_weights);
    sg_fact *kinds = reads ? SG_ALLOCATE(sg_fact, graph->values.count) : NULL;
    for (uint32_t i = 0; kinds && i < graph->inputs.count; i++) {
        uint32_t value = graph->inputs.items[i];
        kinds[value] = sg_variable_kind(sg_value_stated(graph, value), has_weights, reads[value]);
    }
    free(reads);
    return sweep(finder, graph, kinds);
}

sg_fact *sg_body_kinds(sg_kind_finder *finder, const sg_graph *graph, uint32_t node, uint32_t index,
                       const sg_fact *kinds) {
    const sg_graph *body = sg_node_body(graph, node, index);
    sg_source *sources = sources_of(graph, node, index);
    sg_fact *inner = sources ? SG_ALLOCATE(sg_fact, body->values.count) : NULL;
    for (uint32_t i = 0; inner && i < body->inputs.count; i++) {
        uint32_t value = body->inputs.items[i];
        if (sources[i].position != SG_NONE && sources[i].role == SG_SEEN_WHOLE)
            inner[value] = kinds[sg_node_input(graph, node, sources[i].position).value];
        else
            inner[value] = sg_variable_kind(sg_value_stated(body, value), true, 0);
    }
    free(sources);
    return sweep(finder, body, inner);
}

sg_kind sg_node_kind(const sg_graph *graph, uint32_t node, const sg_fact *kinds) {
    sg_span outputs = sg_graph_node(graph, node)->outputs;
    sg_fact kind = sg_node_extras(graph, node)->state ? SG_KIND_DATA : SG_KIND_CONSTANT;
    for (uint32_t value = outputs.first; value < outputs.first + outputs.count; value++)
        if (kinds[value] > kind && !sg_value_is_absent(graph, value)) kind = kinds[value];
    return (sg_kind)kind;
}
