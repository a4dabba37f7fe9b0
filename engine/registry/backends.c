#include "registry/backends.h"

static const sg_backend nothing = {.partitioner = SG_NONE};

void sg_backend_table_release(sg_backend_table *table) {
    sg_strings_release(&table->names);
    free(table->entries.items);
    *table = (sg_backend_table){0};
}

sg_backend sg_backend_find(const sg_backend_table *table, sg_text name) {
    uint32_t id = sg_strings_find(&table->names, name);
    return id == SG_NONE ? nothing : table->entries.items[id];
}

sg_backend *sg_backend_add(sg_backend_table *table, sg_text name) {
    uint32_t id = SG_RESERVE(table->entries, 1) ? sg_strings_intern(&table->names, name) : SG_NONE;
    if (id == SG_NONE) return NULL;
    if (id == table->entries.count) table->entries.items[table->entries.count++] = nothing;
    return &table->entries.items[id];
}

void sg_backend_remove_hook(sg_backend_table *table, sg_text name) {
    uint32_t id = sg_strings_find(&table->names, name);
    if (id != SG_NONE) table->entries.items[id].hook_ops = NULL;
}
