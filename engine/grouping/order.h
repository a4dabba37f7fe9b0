/* A list of ids that can be rearranged, and in which two labels tell at once which id is earlier.
 * To insert ids, link them in a row and then relabel the row. */
#ifndef SG_ORDER_H
#define SG_ORDER_H

#include "support/array.h"

typedef struct {
    uint64_t label;
    uint32_t previous, next;
} sg_order_entry;

typedef struct {
    sg_order_entry *entries; /* For each id, and for the head and the tail. */
    uint32_t head, tail;
} sg_order;

/* Lists the ids below `count` in rising order. Gives false if memory runs out; free `entries`. */
bool sg_order_init(sg_order *order, uint32_t count);

static inline uint64_t sg_order_label(const sg_order *order, uint32_t id) {
    return order->entries[id].label;
}

void sg_order_remove(sg_order *order, uint32_t id);

/* Puts `id` just after `anchor`, without a label. */
void sg_order_link(sg_order *order, uint32_t anchor, uint32_t id);

/* Labels the `count` ids that follow `anchor`, and as many around them as it takes to make room.
 * Gives the number of ids that it labelled. */
uint32_t sg_order_relabel(sg_order *order, uint32_t anchor, uint32_t count);

#endif
