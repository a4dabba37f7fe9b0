#include "registry/registry.h"

#include "registry/mxnet_ops.h"

void sg_registry_init(sg_registry *registry) {
    static const sg_catalog *const built_in[] = {&sg_mxnet_catalog, NULL};
    registry->catalogs = built_in;
}

const sg_catalog *sg_registry_catalog(const sg_registry *registry, sg_text domain) {
    for (const sg_catalog *const *catalog = registry->catalogs; *catalog; catalog++)
        if (sg_text_is(domain, (*catalog)->domain)) return *catalog;
    return NULL;
}

static int compare_spelling(const void *key, const void *entry) {
    return sg_text_compare(*(const sg_text *)key, sg_text_of(((const sg_spelling *)entry)->text));
}

const sg_op *sg_registry_find(const sg_registry *registry, sg_text domain, sg_text name) {
    const sg_catalog *catalog = sg_registry_catalog(registry, domain);
    if (!catalog) return NULL;
    const sg_spelling *found = bsearch(&name, catalog->spellings, catalog->spelling_count,
                                       sizeof *catalog->spellings, compare_spelling);
    return found ? found->op : NULL;
}

const sg_op *sg_registry_find_id(const sg_registry *registry, const sg_pool *pool, uint32_t op) {
    if (op == SG_NONE) return NULL;
    return sg_registry_find(registry, sg_pool_op_domain(pool, op), sg_pool_op_name(pool, op));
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
                 : sg_text_equal(spelling, sg_pool_op_name(pool, op));
}
