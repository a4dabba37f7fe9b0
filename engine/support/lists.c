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

bool sg_lists_gather(const uint32_t *keys, uint32_t key_count, uint32_t count, sg_lists *out) {
    sg_lists by_id = {0};
    bool ok = SG_RESERVE(by_id.ends, key_count) && SG_RESERVE(by_id.ids, key_count);
    for (uint32_t id = 0; ok && id < key_count; id++)
        ok = (keys[id] == SG_NONE || sg_lists_add(&by_id, keys[id])) && sg_lists_close(&by_id);
    ok = ok && sg_lists_invert(&by_id, count, out);
    sg_lists_release(&by_id);
    return ok;
}

void sg_lists_release(sg_lists *lists) {
    free(lists->ends.items);
    free(lists->ids.items);
    *lists = (sg_lists){0};
}
