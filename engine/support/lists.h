/* A row of lists of ids, stored end to end. It is built one list after another.
 * A zeroed row answers that every list is empty. */
#ifndef SG_LISTS_H
#define SG_LISTS_H

#include "support/array.h"

typedef struct {
    sg_ids ends; /* Where each list ends in `ids`. */
    sg_ids ids;
} sg_lists;

static inline sg_span sg_lists_span(const sg_lists *lists, uint32_t list) {
    if (list >= lists->ends.count) return (sg_span){0};
    uint32_t first = list ? lists->ends.items[list - 1] : 0;
    return (sg_span){first, lists->ends.items[list] - first};
}

/* Gives SG_NONE past the list's end. */
static inline uint32_t sg_lists_at(const sg_lists *lists, uint32_t list, uint32_t position) {
    sg_span span = sg_lists_span(lists, list);
    return position < span.count ? lists->ids.items[span.first + position] : SG_NONE;
}

/* A loop over the ids of one list. For the id `x`, `x_at` is its position. */
#define SG_FOR_EACH(id, lists, list)                                                               \
    for (uint32_t id##_at = 0, id; ((id) = sg_lists_at(lists, list, id##_at)) != SG_NONE; id##_at++)

static inline bool sg_lists_add(sg_lists *lists, uint32_t id) { return SG_PUSH(lists->ids, id); }

/* Ends the list that was being added to, and starts the next. */
static inline bool sg_lists_close(sg_lists *lists) {
    return SG_PUSH(lists->ends, lists->ids.count);
}

/* Fills the zeroed *out with `count` lists: list b holds a, in rising order, each time that
 * list a of `lists` holds b. The caller releases *out even on failure. */
bool sg_lists_invert(const sg_lists *lists, uint32_t count, sg_lists *out);

/* Likewise: list b holds, in rising order, each a below `key_count` whose key is b. A key of
 * SG_NONE is in no list. */
bool sg_lists_gather(const uint32_t *keys, uint32_t key_count, uint32_t count, sg_lists *out);

void sg_lists_release(sg_lists *lists);

#endif
