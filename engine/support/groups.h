/* Groups of nodes that merge where they overlap. Each goes by one member, its *leader*. */
#ifndef SG_GROUPS_H
#define SG_GROUPS_H

#include <stdint.h>

static inline void sg_groups_init(uint32_t *leaders, uint32_t count) {
    for (uint32_t node = 0; node < count; node++) leaders[node] = node;
}

static inline uint32_t sg_groups_find(uint32_t *leaders, uint32_t node) {
    while (leaders[node] != node) node = leaders[node] = leaders[leaders[node]];
    return node;
}

/* The first node's leader goes on leading. */
static inline void sg_groups_join(uint32_t *leaders, uint32_t first, uint32_t second) {
    uint32_t leader = sg_groups_find(leaders, first);
    leaders[sg_groups_find(leaders, second)] = leader;
}

/* From now on each entry is the node's leader. */
static inline void sg_groups_finish(uint32_t *leaders, uint32_t count) {
    for (uint32_t node = 0; node < count; node++) leaders[node] = sg_groups_find(leaders, node);
}

#endif
