/* The memory of the command's Lua state. Inference and passes make millions of small tables, and
 * with malloc a third of their time would go to finding room for those. */
#ifndef SGL_HEAP_H
#define SGL_HEAP_H

#include <stddef.h>

enum { SGL_HEAP_STEP = 16, SGL_HEAP_CLASSES = 16 };

/* A zeroed heap is empty. It keeps its small blocks until the process ends. */
typedef struct {
    void *free_blocks[SGL_HEAP_CLASSES]; /* By size; each holds the address of the next. */
    char *unused;
    size_t unused_size, chunk_size;
} sgl_heap;

/* A lua_Alloc. */
void *sgl_heap_resize(void *heap, void *block, size_t old_size, size_t new_size);

/* A run spends a fifth of its time in page faults. Where the system allows it, this makes
 * malloc take its next 32 MB from huge pages. Call it once, before the first Lua state. */
void sgl_heap_start_in_huge_pages(void);

#endif
