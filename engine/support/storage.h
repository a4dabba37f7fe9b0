/* Bytes that several owners share by counting references: a mapped file, or memory. */
#ifndef SG_STORAGE_H
#define SG_STORAGE_H

#include <stdbool.h>
#include <stddef.h>

#include "support/error.h"

typedef struct {
    size_t references;
    char *bytes; /* Read-only if mapped, and NULL for an empty file. */
    size_t length;
    bool is_mapped;
} sg_storage;

sg_storage *sg_storage_new(size_t length); /* Zeroed; NULL if memory runs out. */
sg_status sg_storage_map(const char *path, sg_storage **out, sg_error *err);

/* Gives the pages of a mapped file back to the system, from which they can be read again. */
void sg_storage_page_out(const sg_storage *storage);

void sg_storage_free(sg_storage *storage); /* Drops a reference. Accepts NULL. */

#endif
