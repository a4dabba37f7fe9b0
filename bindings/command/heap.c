#include "command/heap.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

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
