#include "grouping/order.h"

bool sg_order_init(sg_order *order, uint32_t count) {
    *order = (sg_order){SG_ALLOCATE(sg_order_entry, (size_t)count + 2), count, count + 1};
    if (!order->entries) return false;
    order->entries[order->head] = (sg_order_entry){0, SG_NONE, order->tail};
    order->entries[order->tail] = (sg_order_entry){UINT64_C(1) << 63, order->head, SG_NONE};
    for (uint32_t id = 0; id < count; id++) sg_order_link(order, id ? id - 1 : order->head, id);
    sg_order_relabel(order, order->head, count);
    return true;
}

void sg_order_remove(sg_order *order, uint32_t id) {
    sg_order_entry entry = order->entries[id];
    order->entries[entry.previous].next = entry.next;
    order->entries[entry.next].previous = entry.previous;
}

void sg_order_link(sg_order *order, uint32_t anchor, uint32_t id) {
    uint32_t next = order->entries[anchor].next;
    order->entries[id].previous = anchor;
    order->entries[id].next = next;
    order->entries[anchor].next = id;
    order->entries[next].previous = id;
}

uint32_t sg_order_relabel(sg_order *order, uint32_t anchor, uint32_t count) {
    sg_order_entry *entries = order->entries;
    uint32_t low = anchor, high = entries[anchor].next;
    for (uint32_t i = 0; i < count; i++) high = entries[high].next;

    /* Asking for a gap of the square leaves the most room where the most were moved, which keeps
     * the cost of relabelling low over time. The whole list always has that much. */
    uint64_t gaps = (uint64_t)count + 1;
    while (entries[high].label - entries[low].label < gaps * gaps) {
        if (low != order->head) {
            low = entries[low].previous;
            gaps++;
        }
        if (high != order->tail) {
            high = entries[high].next;
            gaps++;
        }
    }
    uint64_t label = entries[low].label, step = (entries[high].label - label) / gaps;
    for (uint32_t id = entries[low].next; id != high; id = entries[id].next) {
        label += step;
        entries[id].label = label;
    }
    return (uint32_t)(gaps - 1);
}
