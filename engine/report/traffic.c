/* Every summary and every trial of advice needs the kinds of all nodes, so this finds them in one
 * sweep. Unlike node.kind it does not see into bodies: what it cannot tell counts as data. */
#include "report/traffic.h"

enum { CONSTANT, SHAPE, DATA };

typedef struct {
    const sg_op *record;
    bool is_random, reads_shape;
} op_facts;

static op_facts *look_up_ops(const sg_registry *registry, const sg_pool *pool) {
    op_facts *ops = SG_ALLOCATE(op_facts, pool->ops.texts.count);
    for (uint32_t id = 0; ops && id < pool->ops.texts.count; id++) {
        const sg_op *op = sg_registry_find_id(registry, pool, id);
        if (op)
            ops[id] = (op_facts){op, sg_op_matches(op, sg_text_of("@random")),
                                 sg_op_matches(op, sg_text_of("@shape"))};
    }
    return ops;
}

static bool has_weights(const sg_graph *graph) {
    if (graph->pool->format->holds_weights) return true;
    for (uint32_t i = 0; i < graph->facts.count; i++)
        if (graph->facts.items[i].weight && !graph->facts.items[i].is_new) return true;
    return false;
}

/* A variable is constant until a reader shows that it is not. */
static void find_variable_kinds(const sg_graph *graph, const op_facts *ops, uint8_t *kinds) {
    bool goes_by_readers = !has_weights(graph);
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        const sg_node *record = sg_graph_node(graph, node);
        for (uint32_t i = 0; i < record->inputs.count; i++) {
            sg_edge edge = sg_node_input(graph, node, i);
            uint32_t producer = edge.value == SG_NONE ? node : sg_value_node(graph, edge.value);
            if (!sg_node_is_variable(graph, producer) || kinds[producer] == DATA) continue;
            bool has_weight = sg_facts_have_weight(sg_value_facts(graph, edge.value));
            if (has_weight && !edge.writes) continue;
            const sg_op *op = has_weight || goes_by_readers ? ops[record->op].record : NULL;
            if (!op || !sg_input_is_weight(sg_op_input(op, sg_node_attrs(graph, node), i)))
                kinds[producer] = DATA;
        }
    }
}

static void find_kinds(const sg_graph *graph, const op_facts *ops, uint8_t *kinds) {
    find_variable_kinds(graph, ops, kinds);
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        const sg_node *record = sg_graph_node(graph, node);
        if (record->op == SG_NONE) continue;
        op_facts op = ops[record->op];
        uint8_t kind = op.is_random || (!op.record && !record->inputs.count) ? DATA : CONSTANT;
        for (uint32_t i = 0; kind != DATA && i < record->inputs.count; i++) {
            uint32_t value = sg_node_input(graph, node, i).value;
            if (value != SG_NONE && kinds[sg_value_node(graph, value)] > kind)
                kind = kinds[sg_value_node(graph, value)];
        }
        kinds[node] = op.reads_shape && kind == DATA ? SHAPE : kind;
    }
}

/* `last_region` has, for each value, the last region that counted it. */
static void count_region(const sg_plan *plan, uint32_t id, const uint8_t *kinds,
                         uint32_t *last_region, sg_traffic *traffic) {
    const sg_graph *graph = plan->graph;
    bool has_data = false;
    for (uint32_t i = 0, node; (node = sg_lists_at(&plan->members, id, i)) != SG_NONE; i++)
        has_data |= kinds[node] == DATA;
    traffic->subgraphs++;
    traffic->without_data += !has_data;
    traffic->nodes += sg_lists_span(&plan->members, id).count;
    sg_span inputs = plan->regions.items[id].inputs;
    for (uint32_t i = 0; i < inputs.count; i++) {
        uint32_t value = plan->inputs.items[inputs.first + i].value;
        traffic->transfers += last_region[value] != id && kinds[sg_value_node(graph, value)];
        last_region[value] = id;
    }
    for (uint32_t i = 0, value; (value = sg_lists_at(&plan->outputs, id, i)) != SG_NONE; i++)
        traffic->transfers += kinds[sg_value_node(graph, value)] != CONSTANT;
}

static bool count_plan(const sg_plan *plan, const op_facts *ops, sg_traffic *traffic) {
    uint8_t *kinds = SG_ALLOCATE(uint8_t, plan->graph->nodes.count);
    uint32_t *last_region = sg_ids_new(plan->graph->values.count);
    bool ok = kinds && last_region;
    if (ok) find_kinds(plan->graph, ops, kinds);
    for (uint32_t id = 0; ok && id < plan->regions.count; id++)
        if (plan->regions.items[id].accepted) count_region(plan, id, kinds, last_region, traffic);
    free(kinds);
    free(last_region);
    return ok;
}

bool sg_run_traffic(const sg_run *run, uint32_t first, uint32_t end, sg_traffic *traffic) {
    op_facts *ops = look_up_ops(run->context.registry, sg_run_last(run)->graph->pool);
    bool ok = ops != NULL;
    for (uint32_t stage = first; stage < end && stage < run->stages.count; stage++)
        for (uint32_t scope = 0; ok && scope < run->stages.items[stage].scopes.count; scope++) {
            const sg_plan *plan = sg_run_scope(run, stage, scope)->plan;
            ok = !plan || count_plan(plan, ops, traffic);
        }
    free(ops);
    return ok;
}
