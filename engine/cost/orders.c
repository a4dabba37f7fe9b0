/* The orders that are sliced into stages. In a depth-first one a branch is finished before the next
 * starts, so few values cross any cut. */
#include "cost/splitter.h"

typedef struct {
    const sg_pipeline *pipeline;
    const sg_lists *edges;
    bool last_first;
} direction;

static uint32_t step(void *user, uint32_t node, uint32_t position) {
    const direction *d = user;
    uint32_t count = sg_lists_span(d->edges, node).count;
    if (position == count) return SG_NONE;
    uint32_t other = sg_lists_at(d->edges, node, d->last_first ? count - 1 - position : position);
    return d->pipeline->is_staged[other] ? other : SG_WALK_SKIP;
}

static bool depth_first(const sg_pipeline *pipeline, bool from_inputs, bool last_first,
                        sg_ids *order) {
    const sg_flow *flow = pipeline->flow;
    direction d = {pipeline, from_inputs ? &flow->after : &flow->before, last_first};
    sg_walk walk;
    bool ok = sg_walk_init(&walk, flow->node_count, step, &d);
    for (uint32_t i = 0; ok && i < flow->node_count; i++) {
        uint32_t node = from_inputs ? i : flow->node_count - 1 - i;
        if (pipeline->is_staged[node]) ok = sg_walk_from(&walk, node);
    }
    for (uint32_t i = 0, count = walk.order.count; ok && i < count; i++)
        order->items[order->count++] = walk.order.items[from_inputs ? count - 1 - i : i];
    sg_walk_release(&walk);
    return ok;
}

/* It mostly goes on with a node that has just become ready, and sometimes with any. */
static bool at_random(const sg_pipeline *pipeline, uint64_t seed, sg_ids *order) {
    const sg_flow *flow = pipeline->flow;
    uint32_t *unmet = SG_ALLOCATE(uint32_t, flow->node_count);
    uint32_t *ready = sg_ids_new(flow->node_count), count = 0;
    for (uint32_t node = 0; unmet && ready && node < flow->node_count; node++) {
        SG_FOR_EACH(other, &flow->before, node) unmet[node] += pipeline->is_staged[other];
        if (pipeline->is_staged[node] && !unmet[node]) ready[count++] = node;
    }
    for (uint32_t patience = 1 + sg_roll(&seed, 8), fresh = count; count;) {
        uint32_t among = fresh && sg_roll(&seed, patience) ? fresh : count;
        uint32_t *chosen = &ready[count - 1 - sg_roll(&seed, among)], node = *chosen;
        order->items[order->count++] = node;
        *chosen = ready[--count];
        fresh = 0;
        SG_FOR_EACH(other, &flow->after, node) {
            if (pipeline->is_staged[other] && !--unmet[other]) ready[count + fresh++] = other;
        }
        count += fresh;
    }
    bool ok = unmet && ready;
    free(unmet);
    free(ready);
    return ok;
}

bool sg_pipeline_order(const sg_pipeline *pipeline, uint32_t which, sg_ids *order) {
    if (!SG_RESERVE(*order, (size_t)pipeline->flow->node_count + 1)) return false;
    if (which >= SG_FIXED_ORDERS) return at_random(pipeline, which, order);
    if (which) return depth_first(pipeline, which > 2, which % 2, order);
    for (uint32_t node = 0; node < pipeline->flow->node_count; node++)
        if (pipeline->is_staged[node]) order->items[order->count++] = node;
    return true;
}
