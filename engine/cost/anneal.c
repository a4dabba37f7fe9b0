/* Simulated annealing. In a wide graph, or where memory is tight, the best split may be a slicing
 * of none of the orders that were tried. */
#include <math.h>

#include "cost/splitter.h"

enum { LEAST_STEPS = 60000, STEPS_PER_NODE = 50 };

/* The energy is the sum of the loads' eighth powers, in units of the first slowest load, plus this
 * much for each whole cap of memory that is too much. */
#define EXCESS_ENERGY 30.0
#define FIRST_HEAT 1.0
#define LAST_HEAT 0.002

typedef struct {
    const sg_pipeline *pipeline;
    uint32_t *stages;
    sg_stage_total *totals;
    uint32_t *pin_counts; /* For each value and stage. */
    uint32_t *all_pins;   /* For each value; one more if it leaves the stages. */
    double unit;
} annealer;

/* Adds the node to a stage, or with a sign of -1 takes it out. */
static void count_node(annealer *a, uint32_t node, uint32_t stage, int sign) {
    const sg_pipeline *pipeline = a->pipeline;
    sg_stage_total *total = &a->totals[stage];
    total->load += sign * pipeline->times[node];
    total->memory += sign * pipeline->memories[node];
    SG_FOR_EACH(value, &pipeline->flow->values, node) {
        uint32_t *count = &a->pin_counts[(size_t)value * pipeline->stage_count + stage];
        uint32_t without = sign > 0 ? (*count)++ : --*count;
        total->load += sign * pipeline->transfers[value] *
                       ((without + 1 < a->all_pins[value]) - (without > 0));
        if (!without) total->memory += sign * pipeline->weights[value];
    }
}

static void move(annealer *a, uint32_t node, uint32_t to) {
    count_node(a, node, a->stages[node], -1);
    count_node(a, node, to, 1);
    a->stages[node] = to;
}

static double energy_of(const annealer *a, uint32_t stage) {
    double cap = a->pipeline->caps[stage], memory = a->totals[stage].memory;
    return sg_eighth_power(a->totals[stage].load / a->unit) +
           (memory > cap ? EXCESS_ENERGY * (memory - cap) / (cap + 1) : 0);
}

/* Another stage that the node's neighbours allow, or SG_NONE. */
static uint32_t other_stage(const annealer *a, uint32_t node, uint64_t *seed) {
    uint32_t first = 0, last = a->pipeline->stage_count - 1;
    SG_FOR_EACH(other, &a->pipeline->flow->before, node) {
        if (a->stages[other] != SG_NONE && a->stages[other] > first) first = a->stages[other];
    }
    SG_FOR_EACH(other, &a->pipeline->flow->after, node) {
        if (a->stages[other] < last) last = a->stages[other];
    }
    if (first == last) return SG_NONE;
    uint32_t stage = first + sg_roll(seed, last - first);
    return stage + (stage >= a->stages[node]);
}

static bool try_move(annealer *a, uint32_t node, double heat, uint64_t *seed) {
    uint32_t from = a->stages[node], to = other_stage(a, node, seed);
    if (to == SG_NONE) return false;
    sg_stage_total kept[] = {a->totals[from], a->totals[to]};
    double before = energy_of(a, from) + energy_of(a, to);
    move(a, node, to);
    double chance = (sg_roll(seed, UINT32_MAX) + 1.0) / UINT32_MAX;
    if (energy_of(a, from) + energy_of(a, to) - before <= -heat * log(chance)) return true;
    move(a, node, from);
    a->totals[from] = kept[0];
    a->totals[to] = kept[1];
    return false;
}

static void run(annealer *a, const sg_ids *nodes, uint32_t *best_stages, uint64_t seed) {
    const sg_pipeline *pipeline = a->pipeline;
    size_t size = pipeline->flow->node_count * sizeof *best_stages;
    memcpy(a->stages, best_stages, size);
    for (uint32_t value = 0; value < pipeline->flow->value_count; value++)
        a->all_pins[value] =
            sg_lists_span(&pipeline->flow->pins, value).count + pipeline->flow->is_at_host[value];
    for (uint32_t i = 0; i < nodes->count; i++)
        count_node(a, nodes->items[i], a->stages[nodes->items[i]], 1);
    sg_merit best = sg_merit_of(pipeline, a->totals);
    a->unit = best.slowest > 0 ? best.slowest : 1;
    uint32_t steps = LEAST_STEPS + STEPS_PER_NODE * nodes->count;
    double heat = FIRST_HEAT, cooling = pow(LAST_HEAT / FIRST_HEAT, 1.0 / steps);
    for (uint32_t step = 0; step < steps; step++) {
        heat *= cooling;
        if (!try_move(a, nodes->items[sg_roll(&seed, nodes->count)], heat, &seed)) continue;
        sg_merit merit = sg_merit_of(pipeline, a->totals);
        if (!sg_merit_is_better(merit, best)) continue;
        best = merit;
        memcpy(best_stages, a->stages, size);
    }
}

bool sg_anneal(const sg_pipeline *pipeline, const sg_ids *nodes, uint32_t *stages, uint64_t seed) {
    const sg_flow *flow = pipeline->flow;
    annealer a = {pipeline, sg_ids_new(flow->node_count),
                  SG_ALLOCATE(sg_stage_total, pipeline->stage_count),
                  SG_ALLOCATE(uint32_t, (size_t)flow->value_count * pipeline->stage_count),
                  .all_pins = sg_ids_new(flow->value_count)};
    bool ok = a.stages && a.totals && a.pin_counts && a.all_pins;
    if (ok) run(&a, nodes, stages, seed);
    free(a.stages);
    free(a.totals);
    free(a.pin_counts);
    free(a.all_pins);
    return ok;
}
