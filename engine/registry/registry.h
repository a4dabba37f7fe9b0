/* Finds operators by domain and name. A graph holds only names, so it does not depend on the
 * registry that it was read with, and an operator that is not found is simply unknown. */
#ifndef SG_REGISTRY_H
#define SG_REGISTRY_H

#include "registry/op.h"

typedef struct {
    const char *text;
    const sg_op *op;
} sg_spelling;

/* The operators of one domain. */
typedef struct {
    const char *domain;
    const sg_spelling *spellings; /* Names and aliases, in the order of their bytes. */
    size_t spelling_count;
} sg_catalog;

typedef struct {
    const sg_catalog *const *catalogs; /* Ends with NULL. */
} sg_registry;

/* Fills the registry with the built-in operators. */
void sg_registry_init(sg_registry *registry);

/* These give NULL for what is unknown. `name` may be an alias. */
const sg_catalog *sg_registry_catalog(const sg_registry *registry, sg_text domain);
const sg_op *sg_registry_find(const sg_registry *registry, sg_text domain, sg_text name);
const sg_op *sg_registry_find_id(const sg_registry *registry, const sg_pool *pool, uint32_t op);

/* Whether operator `op` of `pool`, known or not, answers to what a strategy wrote: a name, an
 * alias or an "@group". Without "domain:" in front, a name is of the pool's own format.
 * `known` is what sg_registry_find_id gives for it. */
bool sg_op_answers_to(const sg_pool *pool, uint32_t op, const sg_op *known, sg_text spelling);

#endif
