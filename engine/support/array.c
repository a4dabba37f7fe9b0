#include "support/array.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Leaves the highest ids free to be markers, such as SG_NONE. */
#define MOST_ITEMS ((size_t)UINT32_MAX - 8)

enum { LEAST_HUGE_SIZE = 4 * 1024 * 1024 };

/* On the largest graphs, much of the time would go to page faults and address translation. The
 * advice covers whole pages, since realloc could not move a mapping that was advised in part. */
static void *prefer_huge_pages(void *items, size_t size) {
    if (!items || size < LEAST_HUGE_SIZE) return items;
    size_t lead = (uintptr_t)items % (size_t)sysconf(_SC_PAGESIZE);
    madvise((char *)items - lead, lead + size, MADV_HUGEPAGE);
    return items;
}

void *sg_block_new(size_t size) { return prefer_huge_pages(malloc(size), size); }

void *sg_array_new(size_t count, size_t item_size) {
    return prefer_huge_pages(calloc(count, item_size), count * item_size);
}

bool sg_array_grow(void *items_address, uint32_t *capacity, size_t needed, size_t item_size) {
    size_t wanted = (size_t)*capacity * 2;
    if (wanted < needed || wanted > MOST_ITEMS) wanted = needed;
    if (wanted > MOST_ITEMS || wanted > SIZE_MAX / item_size) return false;
    void *items;
    memcpy(&items, items_address, sizeof items);
    items = prefer_huge_pages(realloc(items, wanted * item_size), wanted * item_size);
    if (!items) return false;
    memcpy(items_address, &items, sizeof items);
    *capacity = (uint32_t)wanted;
    return true;
}

uint32_t *sg_ids_new(size_t count) {
    size_t size = (count + 1) * sizeof(uint32_t);
    uint32_t *ids = sg_block_new(size);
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

uint32_t sg_ids_search(const uint32_t *ids, uint32_t count, uint32_t id) {
    const uint32_t *found = bsearch(&id, ids, count, sizeof *ids, compare_ids);
    return found ? (uint32_t)(found - ids) : SG_NONE;
}
