#include "command/heap.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

enum {
    MOST_SMALL_SIZE = SGL_HEAP_STEP * SGL_HEAP_CLASSES,
    FIRST_CHUNK_SIZE = 256 * 1024,
    MOST_CHUNK_SIZE = 16 * 1024 * 1024
};

static size_t class_of(size_t size) { return (size - 1) / SGL_HEAP_STEP; }

static bool add_chunk(sgl_heap *heap) {
    if (heap->chunk_size < MOST_CHUNK_SIZE)
        heap->chunk_size = heap->chunk_size ? 2 * heap->chunk_size : FIRST_CHUNK_SIZE;
    heap->unused = malloc(heap->chunk_size);
    heap->unused_size = heap->unused ? heap->chunk_size : 0;
    return heap->unused != NULL;
}

static void *take(sgl_heap *heap, size_t size) {
    if (size > MOST_SMALL_SIZE) return malloc(size);
    void **list = &heap->free_blocks[class_of(size)], *block = *list;
    if (block) {
        *list = *(void **)block;
        return block;
    }
    size = (class_of(size) + 1) * SGL_HEAP_STEP;
    if (heap->unused_size < size && !add_chunk(heap)) return NULL;
    heap->unused += size;
    heap->unused_size -= size;
    return heap->unused - size;
}

static void give_back(sgl_heap *heap, void *block, size_t size) {
    if (size > MOST_SMALL_SIZE) {
        free(block);
        return;
    }
    *(void **)block = heap->free_blocks[class_of(size)];
    heap->free_blocks[class_of(size)] = block;
}

void *sgl_heap_resize(void *heap, void *block, size_t old_size, size_t new_size) {
    if (!block) return new_size ? take(heap, new_size) : NULL;
    if (old_size > MOST_SMALL_SIZE && new_size > MOST_SMALL_SIZE) return realloc(block, new_size);
    void *moved = new_size ? take(heap, new_size) : NULL;
    if (moved) memcpy(moved, block, old_size < new_size ? old_size : new_size);
    if (moved || !new_size) give_back(heap, block, old_size);
    return moved;
}

#if defined __GLIBC__ && defined MADV_HUGEPAGE
static bool is_unlimited(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY;
}
#endif

void sgl_heap_start_in_huge_pages(void) {
#if defined __GLIBC__ && defined MADV_HUGEPAGE
    /* What is reserved here takes no memory until it is used, but would count against a limit. */
    if (!is_unlimited(RLIMIT_DATA) || !is_unlimited(RLIMIT_AS)) return;
    /* Few, because an unused one is slow to get in a virtual machine that returns free memory. */
    enum { HUGE_PAGE = 2 << 20, ADVISED_SIZE = 16 * HUGE_PAGE, HEADER_ROOM = 64 };
    enum { USUAL_MAPPINGS = 65536 };
    /* Otherwise the block would be a mapping of its own, or its end would go back to the system. */
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, ADVISED_SIZE + 2 * HUGE_PAGE);
    char *block = malloc(HEADER_ROOM + HUGE_PAGE + ADVISED_SIZE);
    mallopt(M_MMAP_MAX, USUAL_MAPPINGS);
    mallopt(M_MMAP_THRESHOLD, 2 * HUGE_PAGE); /* Beyond it, large arrays grow best as mappings. */
    if (!block) return;
    size_t gap = HEADER_ROOM + -((uintptr_t)block + HEADER_ROOM) % HUGE_PAGE;
    madvise(block + gap, ADVISED_SIZE, MADV_HUGEPAGE);
    /* What lies before the first page stays taken, and is never touched. glibc shrinks a block in
     * place. */
    static void *volatile before_pages;
    before_pages = realloc(block, gap - HEADER_ROOM / 2);
    (void)before_pages;
#endif
}
