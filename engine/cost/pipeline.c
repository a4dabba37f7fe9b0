/* Slices several orders, anneals the best, and bounds the result from below. Start at the end. */
#include <math.h>

#include "cost/splitter.h"

/* Random orders are tried while their slicing takes about so many steps in all. */
enum { MOST_RANDOM_ORDERS = 32, RANDOM_ORDER_STEPS = 30000000, ANNEALINGS = 3 };

bool sg_total_stages(const sg_pipeline *pipeline, const uint32_t *stages, sg_stage_total *totals) {
    const sg_flow *flow = pipeline->flow;
    uint32_t *last_values = sg_ids_new(pipeline->stage_count);
    if (!last_values) return false;
    memset(totals, 0, pipeline->stage_count * sizeof *totals);
    for (uint32_t node = 0; node < flow->node_count; node++) {
        if (stages[node] == SG_NONE) continue;
        totals[stages[node]].load += pipeline->times[node];
        totals[stages[node]].memory += pipeline->memories[node];
        totals[stages[node]].node_count++;
    }
    for (uint32_t value = 0; value < flow->value_count; value++) {
        bool crosses = flow->is_at_host[value];
        SG_FOR_EACH(pin, &flow->pins, value) {
            crosses |= stages[pin] != stages[sg_lists_at(&flow->pins, value, 0)];
        }
        SG_FOR_EACH(pin, &flow->pins, value) {
            if (stages[pin] == SG_NONE || last_values[stages[pin]] == value) continue;
            last_values[stages[pin]] = value;
            totals[stages[pin]].load += crosses ? pipeline->transfers[value] : 0;
            totals[stages[pin]].memory += pipeline->weights[value];
        }
    }
    free(last_values);
    return true;
}

sg_merit sg_merit_of(const sg_pipeline *pipeline, const sg_stage_total *totals) {
    sg_merit merit = {0};
    for (uint32_t stage = 0; stage < pipeline->stage_count; stage++) {
        if (totals[stage].memory > pipeline->caps[stage])
            merit.excess += totals[stage].memory - pipeline->caps[stage];
        if (totals[stage].load > merit.slowest) merit.slowest = totals[stage].load;
    }
    return merit;
}

typedef struct {
    const sg_pipeline *pipeline;
    sg_split *split; /* It has the best stages so far. */
    sg_merit merit;
    sg_ids order;
    uint32_t *blocks, *block_stages, *stages;
} splitter;

static bool keep_if_better(splitter *s) {
    if (!sg_total_stages(s->pipeline, s->stages, s->split->totals)) return false;
    sg_merit merit = sg_merit_of(s->pipeline, s->split->totals);
    if (!sg_merit_is_better(merit, s->merit)) return true;
    s->merit = merit;
    memcpy(s->split->stages, s->stages, s->pipeline->flow->node_count * sizeof *s->stages);
    return true;
}

static bool try_order(splitter *s, uint32_t which) {
    sg_row row = {s->blocks, s->blocks, 0};
    double slowest;
    s->order.count = 0;
    if (!sg_pipeline_order(s->pipeline, which, &s->order) ||
        !sg_pipeline_blocks(s->pipeline, &s->order, s->blocks, &row.block_count) ||
        !sg_slice(s->pipeline, row, &slowest, s->block_stages))
        return false;
    for (uint32_t at = 0; at < s->order.count; at++)
        s->stages[s->order.items[at]] = s->block_stages[s->blocks[s->order.items[at]]];
    return keep_if_better(s);
}

static double simple_bound(const sg_pipeline *pipeline) {
    double total = 0, heaviest = 0;
    for (uint32_t node = 0; node < pipeline->flow->node_count; node++) {
        if (!pipeline->is_staged[node]) continue;
        total += pipeline->times[node];
        heaviest = fmax(heaviest, pipeline->times[node]);
    }
    return fmax(heaviest, total / pipeline->stage_count);
}

static bool is_proven_best(const splitter *s) {
    return s->merit.excess == 0 && s->merit.slowest <= s->split->lower_bound * (1 + 1e-9);
}

static bool refine(splitter *s) {
    const sg_pipeline *pipeline = s->pipeline;
    double bound, steps = (double)s->order.count * s->order.count * pipeline->stage_count;
    if (!sg_path_bound(pipeline, &s->order, &bound)) return false;
    s->split->lower_bound = fmax(s->split->lower_bound, bound);
    for (uint32_t i = 0; i < MOST_RANDOM_ORDERS && (i + 1) * steps <= RANDOM_ORDER_STEPS; i++)
        if (!is_proven_best(s) && !try_order(s, SG_FIXED_ORDERS + i)) return false;
    for (uint32_t seed = 0; seed < ANNEALINGS && !is_proven_best(s); seed++) {
        memcpy(s->stages, s->split->stages, pipeline->flow->node_count * sizeof *s->stages);
        if (!sg_anneal(pipeline, &s->order, s->stages, seed) || !keep_if_better(s)) return false;
    }
    return true;
}

static bool split_best(splitter *s) {
    sg_split *split = s->split;
    for (uint32_t which = 0; which < SG_FIXED_ORDERS; which++)
        if (!try_order(s, which)) return false;
    split->lower_bound = simple_bound(s->pipeline);
    if (s->order.count && s->order.count <= SG_MOST_REFINED_NODES && !refine(s)) return false;
    split->fits = s->merit.excess == 0;
    /* The two are added up in different orders. */
    split->lower_bound = fmin(split->lower_bound, s->merit.slowest);
    return sg_total_stages(s->pipeline, split->stages, split->totals);
}

bool sg_split_pipeline(const sg_pipeline *pipeline, sg_split *split) {
    uint32_t count = pipeline->flow->node_count;
    splitter s = {pipeline,
                  split,
                  {INFINITY, INFINITY},
                  .blocks = sg_ids_new(count),
                  .block_stages = sg_ids_new(count),
                  .stages = sg_ids_new(count)};
    bool ok = s.blocks && s.block_stages && s.stages && split_best(&s);
    free(s.order.items);
    free(s.blocks);
    free(s.block_stages);
    free(s.stages);
    return ok;
}
