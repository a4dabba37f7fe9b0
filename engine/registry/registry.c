#include "registry/registry.h"

void sg_registry_init(sg_registry *registry, const sg_format *const *formats) {
    *registry = (sg_registry){.formats = formats};
}

void sg_registry_reset(sg_registry *registry) {
    registry->definitions.count = 0;
    sg_attribute_table_release(&registry->attributes);
    sg_backend_table_release(&registry->backends);
    registry->version++;
}

void sg_registry_release(sg_registry *registry) {
    sg_registry_reset(registry);
    for (uint32_t i = 0; i < registry->blocks.count; i++) free(registry->blocks.items[i]);
    free(registry->blocks.items);
    free(registry->definitions.items);
    sg_strings_release(&registry->texts);
    sg_registry_init(registry, registry->formats);
}

sg_text sg_take_domain(sg_text *spelling, const char *otherwise) {
    const char *colon = memchr(spelling->bytes, ':', spelling->length);
    if (!colon) return sg_text_of(otherwise);
    sg_text domain = {spelling->bytes, (size_t)(colon - spelling->bytes)};
    *spelling = sg_text_after(*spelling, domain.length + 1);
    return domain;
}

static int compare_definition(sg_definition definition, sg_text domain, sg_text name) {
    int order = sg_text_compare(sg_text_of(definition.op->domain), domain);
    return order ? order : sg_text_compare(sg_text_of(definition.spelling), name);
}

size_t sg_registry_place(const sg_registry *registry, sg_text domain, sg_text name) {
    size_t low = 0, high = registry->definitions.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (compare_definition(registry->definitions.items[middle], domain, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

sg_op *sg_registry_find_defined(const sg_registry *registry, sg_text domain, sg_text name) {
    size_t at = sg_registry_place(registry, domain, name);
    if (at == registry->definitions.count) return NULL;
    sg_definition definition = registry->definitions.items[at];
    return compare_definition(definition, domain, name) == 0 ? definition.op : NULL;
}

/* Counts through the catalogs of all the formats, and then gives NULL. */
static const sg_catalog *catalog_at(const sg_registry *registry, size_t index) {
    for (const sg_format *const *format = registry->formats; *format; format++)
        for (const sg_catalog *const *catalog = (*format)->catalogs; *catalog; catalog++)
            if (index-- == 0) return *catalog;
    return NULL;
}

const sg_catalog *sg_registry_catalog(const sg_registry *registry, sg_text domain) {
    const sg_catalog *catalog;
    for (size_t i = 0; (catalog = catalog_at(registry, i)); i++)
        if (sg_text_is(domain, catalog->domain)) break;
    return catalog;
}

const sg_format *sg_registry_format(const sg_registry *registry, sg_text name) {
    const sg_format *const *format = registry->formats;
    while (*format && !sg_text_is(name, (*format)->name)) format++;
    return *format;
}

const sg_format *sg_registry_format_of_domain(const sg_registry *registry, sg_text domain) {
    const sg_format *namesake = sg_registry_format(registry, domain);
    if (namesake) return namesake;
    const sg_format *const *format = registry->formats;
    while (*format && !(*format)->subgraph_domain) format++;
    return *format;
}

bool sg_registry_is_free_domain(const sg_registry *registry, sg_text domain) {
    for (const sg_format *const *format = registry->formats; *format; format++)
        for (const char *const *start = (*format)->claimed_domains; start && *start; start++)
            if (sg_text_starts_with(domain, *start)) return false;
    return domain.length && !sg_registry_catalog(registry, domain);
}

static int compare_spelling(const void *key, const void *entry) {
    return sg_text_compare(*(const sg_text *)key, sg_text_of(((const sg_spelling *)entry)->text));
}

static const sg_op *find_built_in(const sg_registry *registry, sg_text domain, sg_text name) {
    const sg_catalog *catalog = sg_registry_catalog(registry, domain);
    if (!catalog) return NULL;
    const sg_spelling *found = bsearch(&name, catalog->spellings, catalog->spelling_count,
                                       sizeof *catalog->spellings, compare_spelling);
    return found ? found->op : NULL;
}

const sg_op *sg_registry_find(const sg_registry *registry, sg_text domain, sg_text name) {
    const sg_op *defined = sg_registry_find_defined(registry, domain, name);
    return defined ? defined : find_built_in(registry, domain, name);
}

const sg_op *sg_registry_find_spelled(const sg_registry *registry, sg_text spelling,
                                      const char *otherwise) {
    sg_text domain = sg_take_domain(&spelling, otherwise);
    return sg_registry_find(registry, domain, spelling);
}

static const sg_op *look_up_built_in(const sg_registry *registry, const sg_pool *pool,
                                     uint32_t op) {
    return find_built_in(registry, sg_pool_op_domain(pool, op), sg_pool_op_bare_name(pool, op));
}

/* Built-in records are the same in every registry, and last for good. */
static const sg_op *recall_built_in(const sg_registry *registry, sg_pool *pool, uint32_t op) {
    while (pool->built_in_ops.count <= op)
        if (!SG_PUSH(pool->built_in_ops,
                     look_up_built_in(registry, pool, pool->built_in_ops.count)))
            return look_up_built_in(registry, pool, op);
    return pool->built_in_ops.items[op];
}

const sg_op *sg_registry_find_id(const sg_registry *registry, sg_pool *pool, uint32_t op) {
    if (op == SG_NONE) return NULL;
    const sg_op *defined = NULL;
    if (registry->definitions.count)
        defined = sg_registry_find_defined(registry, sg_pool_op_domain(pool, op),
                                           sg_pool_op_bare_name(pool, op));
    return defined ? defined : recall_built_in(registry, pool, op);
}

/* Counts through the spellings of the definitions, and then those of each catalog. */
static sg_spelling spelling_at(const sg_registry *registry, size_t index) {
    const sg_definition *definitions = registry->definitions.items;
    if (index < registry->definitions.count)
        return (sg_spelling){definitions[index].spelling, definitions[index].op};
    index -= registry->definitions.count;
    const sg_catalog *catalog;
    for (size_t i = 0; (catalog = catalog_at(registry, i)); i++) {
        if (index < catalog->spelling_count) return catalog->spellings[index];
        index -= catalog->spelling_count;
    }
    return (sg_spelling){0};
}

const sg_op *sg_registry_next(const sg_registry *registry, size_t *cursor) {
    for (sg_spelling at; (at = spelling_at(registry, (*cursor)++)).op;) {
        if (strcmp(at.text, at.op->name) != 0) continue;
        const sg_op *defined =
            sg_registry_find_defined(registry, sg_text_of(at.op->domain), sg_text_of(at.text));
        if (!defined || defined == at.op) return at.op;
    }
    return NULL;
}

bool sg_op_answers_to(const sg_pool *pool, uint32_t op, const sg_op *known, sg_text spelling) {
    if (op == SG_NONE) return sg_text_is(spelling, pool->format->variable_op);
    if (sg_text_starts_with(spelling, "@")) return known && sg_op_matches(known, spelling);
    sg_text domain = sg_pool_op_domain(pool, op);
    if (spelling.length > domain.length && spelling.bytes[domain.length] == ':' &&
        sg_text_equal(domain, (sg_text){spelling.bytes, domain.length}))
        spelling = sg_text_after(spelling, domain.length + 1);
    else if (!sg_text_is(domain, pool->format->name))
        return false;
    return known ? sg_op_matches(known, spelling)
                 : sg_text_equal(spelling, sg_pool_op_bare_name(pool, op));
}
