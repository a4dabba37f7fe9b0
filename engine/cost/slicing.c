/* Cuts a row of blocks into stretches, exactly, by dynamic programming over where each ends.
 *
 * A load can fall as its stretch grows, so no greedy filling would do. The sweep keeps a term for
 * each block, such that the terms from block a on add up to the load of the stretch from a to the
 * block in hand. A pin adds its value's transfer at its own block, and takes it off at that of the
 * pin before. The last pin also takes it off at the first, as a stretch with all has no transfer.
 */
#include <math.h>

#include "cost/splitter.h"

typedef struct {
    double load, memory;
} amount;

typedef struct {
    uint32_t first_block, latest_block;
    uint32_t pins_left; /* It never reaches 0 if the value leaves the stages anyway. */
} value_state;

typedef struct {
    const sg_pipeline *pipeline;
    sg_row row;
    sg_lists ending; /* For each block, the nodes whose last it is. */
    value_state *values;
    amount *terms, *stretches; /* The second by their first blocks. */
    double overflow;           /* What a stretch over its cap costs at least. */
    double *best;              /* For s stages and the first b blocks, at s * (blocks + 1) + b... */
    uint32_t *starts;          /* ...and where the last of those stages starts. */
} slicer;

static bool is_pin(const slicer *s, uint32_t node) {
    return s->row.first_blocks[node] != SG_NONE &&
           s->row.first_blocks[node] == s->row.last_blocks[node];
}

static void start_sweep(slicer *s) {
    const sg_flow *flow = s->pipeline->flow;
    memset(s->terms, 0, s->row.block_count * sizeof *s->terms);
    for (uint32_t value = 0; value < flow->value_count; value++) {
        s->values[value] = (value_state){SG_NONE, SG_NONE, sg_pipeline_leaves(s->pipeline, value)};
        SG_FOR_EACH(pin, &flow->pins, value) s->values[value].pins_left += is_pin(s, pin);
    }
}

static void add_pin(slicer *s, uint32_t value, uint32_t block) {
    value_state *state = &s->values[value];
    amount own = {s->pipeline->transfers[value], s->pipeline->weights[value]};
    if (state->latest_block == SG_NONE) state->first_block = block;
    if (state->latest_block != block) {
        s->terms[block].load += own.load;
        s->terms[block].memory += own.memory;
    }
    if (state->latest_block != block && state->latest_block != SG_NONE) {
        s->terms[state->latest_block].load -= own.load;
        s->terms[state->latest_block].memory -= own.memory;
    }
    state->latest_block = block;
    if (!--state->pins_left) s->terms[state->first_block].load -= own.load;
}

static void add_block(slicer *s, uint32_t block) {
    SG_FOR_EACH(node, &s->ending, block) {
        s->terms[s->row.first_blocks[node]].load += s->pipeline->times[node];
        s->terms[s->row.first_blocks[node]].memory += s->pipeline->memories[node];
        if (!is_pin(s, node)) continue;
        SG_FOR_EACH(value, &s->pipeline->flow->values, node) add_pin(s, value, block);
    }
    amount sum = {0};
    for (uint32_t first = block + 1; first-- > 0;) {
        sum = (amount){sum.load + s->terms[first].load, sum.memory + s->terms[first].memory};
        s->stretches[first] = sum;
    }
}

static double cost_of(const slicer *s, amount stretch, double cap) {
    if (stretch.memory <= cap) return stretch.load;
    return s->overflow * (1 + (stretch.memory - cap) / (cap + 1));
}

/* With no `limit` it makes the largest cost least. With one, it makes the costs even below that. */
static void choose_start(slicer *s, uint32_t stage, uint32_t end, double limit) {
    size_t width = (size_t)s->row.block_count + 1, here = (stage + 1) * width + end;
    const double *before = &s->best[stage * width];
    double cap = s->pipeline->caps[stage], best = before[end]; /* The stage may be empty. */
    uint32_t start = end;
    for (uint32_t first = 0; first < end; first++) {
        double cost = cost_of(s, s->stretches[first], cap);
        if (limit > 0)
            cost = cost <= limit ? before[first] + sg_eighth_power(cost / limit) : INFINITY;
        else if (before[first] > cost)
            cost = before[first];
        if (cost < best) {
            best = cost;
            start = first;
        }
    }
    s->best[here] = best;
    s->starts[here] = start;
}

static double sweep(slicer *s, double limit) {
    uint32_t blocks = s->row.block_count, stages = s->pipeline->stage_count;
    start_sweep(s);
    for (uint32_t end = 1; end <= blocks; end++) {
        add_block(s, end - 1);
        s->best[end] = INFINITY;
        for (uint32_t stage = 0; stage < stages; stage++) choose_start(s, stage, end, limit);
    }
    return s->best[stages * ((size_t)blocks + 1) + blocks];
}

static void read_stages(const slicer *s, uint32_t *stages) {
    uint32_t end = s->row.block_count;
    for (uint32_t stage = s->pipeline->stage_count; stage-- > 0;)
        for (uint32_t start = s->starts[(stage + 1) * ((size_t)s->row.block_count + 1) + end];
             end > start;)
            stages[--end] = stage;
}

static double more_than_any_load(const sg_pipeline *pipeline) {
    double total = 0;
    for (uint32_t node = 0; node < pipeline->flow->node_count; node++)
        total += pipeline->times[node];
    for (uint32_t value = 0; value < pipeline->flow->value_count; value++)
        total += pipeline->transfers[value];
    return total > 0 ? 2 * total : 1;
}

bool sg_slice(const sg_pipeline *pipeline, sg_row row, double *slowest, uint32_t *stages) {
    size_t cells = ((size_t)pipeline->stage_count + 1) * (row.block_count + 1);
    slicer s = {pipeline,
                row,
                .values = SG_ALLOCATE(value_state, pipeline->flow->value_count),
                .terms = SG_ALLOCATE(amount, row.block_count),
                .stretches = SG_ALLOCATE(amount, row.block_count),
                .overflow = more_than_any_load(pipeline),
                .best = SG_ALLOCATE(double, cells),
                .starts = SG_ALLOCATE(uint32_t, cells)};
    bool ok =
        s.values && s.terms && s.stretches && s.best && s.starts &&
        sg_lists_gather(row.last_blocks, pipeline->flow->node_count, row.block_count, &s.ending);
    if (ok) *slowest = sweep(&s, 0);
    if (ok && stages && *slowest > 0) sweep(&s, *slowest);
    if (ok && stages) read_stages(&s, stages);
    sg_lists_release(&s.ending);
    void *arrays[] = {s.values, s.terms, s.stretches, s.best, s.starts};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) free(arrays[i]);
    return ok;
}
