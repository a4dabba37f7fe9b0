/* Finds what enters and leaves each region. Inputs are numbered as a depth-first walk from the
 * region's outputs meets them, so a review sees them in the order that a saved file has. */
#include "plan/plan.h"

enum { IS_READ = 1, LEAVES_REGION = 2, IS_WRITTEN = 4 };

typedef struct {
    sg_plan *plan;
    bool dedup_inputs;
    uint8_t *value_flags;
    uint32_t *latest_input; /* For each value, its newest entry in the plan's inputs. */
    sg_walk walk;
    uint32_t region;
    bool out_of_memory;
} finder;

static uint32_t region_of(const finder *f, uint32_t node) { return f->plan->verdicts[node].region; }

static void flag_reads(finder *f) {
    const sg_graph *graph = f->plan->graph;
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        for (uint32_t i = 0; i < sg_graph_node(graph, node)->inputs.count; i++) {
            sg_edge edge = sg_node_input(graph, node, i);
            if (edge.value == SG_NONE) continue;
            bool crosses = region_of(f, sg_value_node(graph, edge.value)) != region_of(f, node);
            f->value_flags[edge.value] |=
                IS_READ | (crosses ? LEAVES_REGION : 0) | (edge.writes ? IS_WRITTEN : 0);
        }
    }
    for (uint32_t i = 0; i < graph->outputs.count; i++)
        f->value_flags[graph->outputs.items[i]] |= IS_READ | LEAVES_REGION;
    for (uint32_t value = 0; graph->pool->names_values_elsewhere && value < graph->values.count;
         value++)
        if (sg_value_stated(graph, value).is_named_elsewhere)
            f->value_flags[value] |= IS_READ | LEAVES_REGION;
}

static void give_output_if_unread(finder *f, uint32_t node) {
    sg_span outputs = sg_graph_node(f->plan->graph, node)->outputs;
    for (uint32_t output = 0; output < outputs.count; output++)
        if (f->value_flags[outputs.first + output] & IS_READ) return;
    if (outputs.count) f->value_flags[outputs.first] |= IS_READ | LEAVES_REGION;
}

/* A body keeps only what its outputs need. A member that nothing reads, but that has an effect or
 * that an outside node waits for, must therefore give an output. */
static void flag_awaited(finder *f) {
    const sg_graph *graph = f->plan->graph;
    for (uint32_t node = 0; graph->control_deps.count && node < graph->nodes.count; node++) {
        for (uint32_t i = 0; i < sg_node_extras(graph, node)->control_deps.count; i++) {
            uint32_t awaited = sg_node_control_dep(graph, node, i);
            if (region_of(f, awaited) != region_of(f, node)) give_output_if_unread(f, awaited);
        }
    }
    for (uint32_t value = 0; graph->pool->has_effects && value < graph->values.count; value++)
        if (sg_value_has_effect(graph, value))
            give_output_if_unread(f, sg_value_node(graph, value));
}

static bool add_input(finder *f, uint32_t edge_id) {
    sg_plan *plan = f->plan;
    sg_edge edge = plan->graph->edges.items[edge_id];
    sg_span *inputs = &plan->regions.items[f->region].inputs;
    uint32_t *latest = &f->latest_input[edge.value];
    /* Two inputs for one state would hide from the body that they are the same. */
    bool shared = f->dedup_inputs || (f->value_flags[edge.value] & IS_WRITTEN);
    if (!shared || *latest == SG_NONE || *latest < inputs->first) {
        if (!SG_PUSH(plan->inputs, edge) || !SG_PUSH(f->walk.order, SG_NONE)) return false;
        *latest = plan->inputs.count - 1;
        inputs->count++;
    }
    plan->inputs.items[*latest].writes |= edge.writes;
    plan->input_of_edge[edge_id] = *latest - inputs->first;
    return true;
}

/* Keeps the walk inside the region, and notes each dependency that leads out of it. */
static uint32_t step(void *user, uint32_t node, uint32_t position) {
    finder *f = user;
    position = sg_plan_position(f->plan, node, position);
    uint32_t other = sg_dependency_at(&f->plan->dependencies, node, position);
    if (other >= SG_WALK_SKIP || region_of(f, other) == f->region) return other;
    sg_span inputs = sg_graph_node(f->plan->graph, node)->inputs;
    bool ok = position < inputs.count ? add_input(f, inputs.first + position)
                                      : sg_lists_add(&f->plan->waits, other);
    f->out_of_memory |= !ok;
    return SG_WALK_SKIP;
}

static bool find_boundary(finder *f) {
    sg_plan *plan = f->plan;
    sg_span span = sg_lists_span(&plan->members, f->region);
    const uint32_t *members = &plan->members.ids.items[span.first];
    plan->regions.items[f->region].inputs.first = plan->inputs.count;
    bool ok = true;
    for (uint32_t i = 0; i < span.count; i++) {
        sg_span outputs = sg_graph_node(plan->graph, members[i])->outputs;
        for (uint32_t value = outputs.first; ok && value < outputs.first + outputs.count; value++)
            if (f->value_flags[value] & LEAVES_REGION)
                ok = sg_lists_add(&plan->outputs, value) && sg_walk_from(&f->walk, members[i]);
    }
    for (uint32_t i = 0; ok && i < span.count; i++) ok = sg_walk_from(&f->walk, members[i]);
    return ok && !f->out_of_memory && sg_lists_close(&plan->outputs) &&
           sg_lists_close(&plan->waits) && SG_PUSH(plan->layouts.ends, f->walk.order.count);
}

bool sg_plan_find_boundaries(sg_plan *plan, const sg_strategy *strategy) {
    const sg_graph *graph = plan->graph;
    finder f = {
        .plan = plan,
        .dedup_inputs = strategy->dedup_inputs,
        .value_flags = SG_ALLOCATE(uint8_t, graph->values.count),
        .latest_input = sg_ids_new(graph->values.count),
    };
    plan->input_of_edge = sg_ids_new(graph->edges.count);
    bool ok = f.value_flags && f.latest_input && plan->input_of_edge &&
              sg_walk_init(&f.walk, graph->nodes.count, step, &f);
    if (ok) {
        flag_reads(&f);
        for (uint32_t i = 0; i < strategy->exposed.count; i++)
            f.value_flags[strategy->exposed.items[i]] |= IS_READ | LEAVES_REGION;
        flag_awaited(&f);
    }
    for (; ok && f.region < plan->regions.count; f.region++) ok = find_boundary(&f);
    plan->layouts.ids = f.walk.order;
    f.walk.order = (sg_ids){0};
    sg_walk_release(&f.walk);
    free(f.value_flags);
    free(f.latest_input);
    return ok;
}
