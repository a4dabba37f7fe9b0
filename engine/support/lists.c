#include "support/lists.h"

bool sg_lists_invert(const sg_lists *lists, uint32_t count, sg_lists *out) {
    uint32_t total = lists->ids.count;
    out->ends = (sg_ids){SG_ALLOCATE(uint32_t, count), count, count};
    out->ids = (sg_ids){SG_ALLOCATE(uint32_t, total), total, total};
    if (!out->ends.items || !out->ids.items) return false;

    /* Each entry starts as its list's start, and becomes its end as the list fills. */
    uint32_t *next = out->ends.items;
    for (uint32_t i = 0; i < total; i++) next[lists->ids.items[i] + 1]++;
    for (uint32_t list = 1; list < count; list++) next[list] += next[list - 1];
    for (uint32_t list = 0, i = 0; list < lists->ends.count; list++)
        for (; i < lists->ends.items[list]; i++) out->ids.items[next[lists->ids.items[i]]++] = list;
    return true;
}

void sg_lists_release(sg_lists *lists) {
    free(lists->ends.items);
    free(lists->ids.items);
    *lists = (sg_lists){0};
}
