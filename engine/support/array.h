/* Growable arrays indexed by uint32_t. A zeroed array is empty; free(array.items) releases it.
 * The macros evaluate `array` more than once, and give false when memory runs out. */
#ifndef SG_ARRAY_H
#define SG_ARRAY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include "support/text.h"

/* The id of nothing. No array grows long enough for it to be an index. */
#define SG_NONE UINT32_MAX

#define SG_ARRAY(...)                                                                              \
    struct {                                                                                       \
        __VA_ARGS__ *items;                                                                        \
        uint32_t count, capacity;                                                                  \
    }

/* Makes room for `extra` more items. The first reservation is exact, and later ones double. */
#define SG_RESERVE(array, extra)                                                                   \
    ((size_t)(array).count + (extra) <= (array).capacity ||                                        \
     sg_array_grow(&(array).items, &(array).capacity, (size_t)(array).count + (extra),             \
                   sizeof *(array).items))

#define SG_PUSH(array, item)                                                                       \
    (SG_RESERVE(array, 1) && ((array).items[(array).count] = (item), (array).count++, true))

/* A zeroed array of fixed length, which is NULL only if memory ran out. */
#define SG_ALLOCATE(type, count) ((type *)calloc((size_t)(count) + 1, sizeof(type)))

typedef SG_ARRAY(uint32_t) sg_ids;

/* A stretch of some array. */
typedef struct {
    uint32_t first, count;
} sg_span;

bool sg_array_grow(void *items_address, uint32_t *capacity, size_t needed, size_t item_size);

/* `count` ids that are all SG_NONE, or NULL. */
uint32_t *sg_ids_new(size_t count);

/* Extends `ids` with SG_NONE until `index` is one of its indices. */
bool sg_ids_cover(sg_ids *ids, uint32_t index);

/* Their bytes, to intern. */
static inline sg_text sg_ids_text(const sg_ids *ids) {
    return (sg_text){(const char *)ids->items, ids->count * sizeof *ids->items};
}

void sg_ids_sort(uint32_t *ids, uint32_t count);
void sg_ids_sort_distinct(sg_ids *ids); /* It drops repeats. */

/* The place of `id` among sorted ids, or SG_NONE. */
uint32_t sg_ids_search(const uint32_t *ids, uint32_t count, uint32_t id);

#endif
