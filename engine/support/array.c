#include "support/array.h"

#include <string.h>

/* Leaves the highest ids free to be markers, such as SG_NONE. */
#define MOST_ITEMS ((size_t)UINT32_MAX - 8)

bool sg_array_grow(void *items_address, uint32_t *capacity, size_t needed, size_t item_size) {
    size_t wanted = (size_t)*capacity * 2;
    if (wanted < needed || wanted > MOST_ITEMS) wanted = needed;
    if (wanted > MOST_ITEMS || wanted > SIZE_MAX / item_size) return false;
    void *items;
    memcpy(&items, items_address, sizeof items);
    items = realloc(items, wanted * item_size);
    if (!items) return false;
    memcpy(items_address, &items, sizeof items);
    *capacity = (uint32_t)wanted;
    return true;
}

uint32_t *sg_ids_new(size_t count) {
    size_t size = (count + 1) * sizeof(uint32_t);
    uint32_t *ids = malloc(size);
    if (ids) memset(ids, 0xFF, size);
    return ids;
}

bool sg_ids_cover(sg_ids *ids, uint32_t index) {
    while (ids->count <= index)
        if (!SG_PUSH(*ids, SG_NONE)) return false;
    return true;
}

static int compare_ids(const void *left, const void *right) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

void sg_ids_sort(uint32_t *ids, uint32_t count) {
    if (count > 1) qsort(ids, count, sizeof *ids, compare_ids);
}

void sg_ids_sort_distinct(sg_ids *ids) {
    uint32_t kept = 0;
    sg_ids_sort(ids->items, ids->count);
    for (uint32_t i = 0; i < ids->count; i++)
        if (!kept || ids->items[i] != ids->items[kept - 1]) ids->items[kept++] = ids->items[i];
    ids->count = kept;
}

uint32_t sg_ids_search(const uint32_t *ids, uint32_t count, uint32_t id) {
    const uint32_t *found = count ? bsearch(&id, ids, count, sizeof *ids, compare_ids) : NULL;
    return found ? (uint32_t)(found - ids) : SG_NONE;
}
