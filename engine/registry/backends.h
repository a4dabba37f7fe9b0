/* The registry's partitioners by name, and the lists that MXNet's test hooks put in their way. */
#ifndef SG_BACKENDS_H
#define SG_BACKENDS_H

#include "support/intern.h"

typedef struct {
    /* What the API that registered it knows it by; SG_NONE if there is none of that name yet. */
    uint32_t partitioner;
    const char *const *hook_ops; /* They replace what it selects. NULL, or ends with NULL. */
} sg_backend;

/* A zeroed table is empty. */
typedef struct {
    sg_strings names;
    SG_ARRAY(sg_backend) entries; /* For each name. */
} sg_backend_table;

void sg_backend_table_release(sg_backend_table *table);

/* A name that was never added has no partitioner and no list. */
sg_backend sg_backend_find(const sg_backend_table *table, sg_text name);

/* The entry of that name, to change at once; NULL if memory runs out. */
sg_backend *sg_backend_add(sg_backend_table *table, sg_text name);

void sg_backend_remove_hook(sg_backend_table *table, sg_text name);

#endif
