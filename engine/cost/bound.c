/* Any split cuts the heaviest path into stretches. A node with an ancestor and a descendant in one
 * stretch is in that stage too, and a value with pins on the path on both sides of the stretch's
 * ends crosses its border. So no split is faster than the best slicing that counts only those. */
#include "cost/splitter.h"

/* Gives the path's last node, and fills in for each node the one before it. */
static uint32_t find_heaviest_path(const sg_pipeline *pipeline, const sg_ids *order,
                                   double *lengths, uint32_t *previous) {
    uint32_t last = order->items[0];
    for (uint32_t at = 0; at < order->count; at++) {
        uint32_t node = order->items[at];
        SG_FOR_EACH(other, &pipeline->flow->before, node) {
            if (pipeline->is_staged[other] &&
                (previous[node] == SG_NONE || lengths[other] > lengths[previous[node]]))
                previous[node] = other;
        }
        lengths[node] =
            pipeline->times[node] + (previous[node] == SG_NONE ? 0 : lengths[previous[node]]);
        if (lengths[node] >= lengths[last]) last = node;
    }
    return last;
}

/* The path's own nodes have their blocks already. The others get the last block that leads to
 * them, and the first that they lead to. */
static void span_nodes(const sg_pipeline *pipeline, const sg_ids *order, uint32_t *first_blocks,
                       uint32_t *last_blocks) {
    for (uint32_t at = 0; at < order->count; at++) {
        uint32_t node = order->items[at], *own = &first_blocks[node];
        SG_FOR_EACH(other, &pipeline->flow->before, node) {
            if (first_blocks[other] != SG_NONE && (*own == SG_NONE || first_blocks[other] > *own))
                *own = first_blocks[other];
        }
    }
    for (uint32_t at = order->count; at-- > 0;) {
        uint32_t node = order->items[at];
        SG_FOR_EACH(other, &pipeline->flow->after, node) {
            if (last_blocks[other] < last_blocks[node]) last_blocks[node] = last_blocks[other];
        }
    }
    for (uint32_t node = 0; node < pipeline->flow->node_count; node++)
        if (first_blocks[node] == SG_NONE || last_blocks[node] == SG_NONE)
            first_blocks[node] = last_blocks[node] = SG_NONE;
}

bool sg_path_bound(const sg_pipeline *pipeline, const sg_ids *order, double *bound) {
    uint32_t count = pipeline->flow->node_count, length = 0;
    double *lengths = SG_ALLOCATE(double, count);
    uint32_t *previous = sg_ids_new(count);
    uint32_t *first_blocks = sg_ids_new(count), *last_blocks = sg_ids_new(count);
    bool ok = lengths && previous && first_blocks && last_blocks;
    if (ok) {
        uint32_t last = find_heaviest_path(pipeline, order, lengths, previous);
        for (uint32_t node = last; node != SG_NONE; node = previous[node]) length++;
        for (uint32_t node = last, block = length; node != SG_NONE; node = previous[node])
            first_blocks[node] = last_blocks[node] = --block;
        span_nodes(pipeline, order, first_blocks, last_blocks);
        ok = sg_slice(pipeline, (sg_row){first_blocks, last_blocks, length}, bound, NULL);
    }
    free(lengths);
    free(previous);
    free(first_blocks);
    free(last_blocks);
    return ok;
}
