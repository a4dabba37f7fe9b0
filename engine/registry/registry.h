/* The one registry behind the C API and the Lua module. This file finds operators by domain and
 * name, define.h adds them, attributes.h has their rules, and backends.h the partitioners.
 *
 * A graph holds only names, so it does not depend on the registry that it was read with, and an
 * operator that is not found is simply unknown. */
#ifndef SG_REGISTRY_H
#define SG_REGISTRY_H

#include "registry/attributes.h"
#include "registry/backends.h"

typedef struct {
    const char *text;
    const sg_op *op;
} sg_spelling;

/* The operators of one domain. */
struct sg_catalog {
    const char *domain;
    const char *variable_op;      /* A name that no operator may have. */
    const sg_spelling *spellings; /* Names and aliases, in the order of their bytes. */
    size_t spelling_count;
};

typedef struct {
    const char *spelling;
    sg_op *op;
} sg_definition;

/* What define.h adds lies over the catalogs, and hides their entries of the same names. */
struct sg_registry {
    const sg_format *const *formats;     /* The first is the default. Ends with NULL. */
    SG_ARRAY(sg_definition) definitions; /* In the order of their domains and spellings. */
    sg_attribute_table attributes;
    sg_backend_table backends;
    uint32_t version; /* It rises with each change that could alter what is inferred. */
    sg_strings texts;
    SG_ARRAY(void *) blocks;
};

/* Fills the registry with the formats' operators. */
void sg_registry_init(sg_registry *registry, const sg_format *const *formats);

/* Goes back to those. Records that were found before stay valid... */
void sg_registry_reset(sg_registry *registry);

/* ...until this, which leaves the registry as sg_registry_init does. */
void sg_registry_release(sg_registry *registry);

/* That of an operator which is named without a domain and without a graph. */
static inline const char *sg_registry_default_domain(const sg_registry *registry) {
    return registry->formats[0]->name;
}

/* Takes "domain:" off the front of *spelling and gives it, or else gives `otherwise`. */
sg_text sg_take_domain(sg_text *spelling, const char *otherwise);

/* The format of that name, or NULL. */
const sg_format *sg_registry_format(const sg_registry *registry, sg_text name);

/* The format whose files hold the operators of a domain, or NULL. */
const sg_format *sg_registry_format_of_domain(const sg_registry *registry, sg_text domain);

/* Whether no format or runtime has a claim on it. */
bool sg_registry_is_free_domain(const sg_registry *registry, sg_text domain);

/* Where a definition is, or would go. */
size_t sg_registry_place(const sg_registry *registry, sg_text domain, sg_text name);

/* These give NULL for what is unknown. `name` may be an alias. */
const sg_catalog *sg_registry_catalog(const sg_registry *registry, sg_text domain);
const sg_op *sg_registry_find(const sg_registry *registry, sg_text domain, sg_text name);
sg_op *sg_registry_find_defined(const sg_registry *registry, sg_text domain, sg_text name);

/* By "domain:name", or by a bare name of the domain `otherwise`. */
const sg_op *sg_registry_find_spelled(const sg_registry *registry, sg_text spelling,
                                      const char *otherwise);
/* The pool remembers the built-in ones, so this is quick enough to ask for every node. */
const sg_op *sg_registry_find_id(const sg_registry *registry, sg_pool *pool, uint32_t op);

/* Gives each operator once, and then NULL. Start with *cursor at 0. */
const sg_op *sg_registry_next(const sg_registry *registry, size_t *cursor);

/* Whether operator `op` of `pool`, known or not, answers to what a strategy wrote: a name, an
 * alias or an "@group". Without "domain:" in front, a name is of the pool's own format.
 * `known` is what sg_registry_find_id gives for it. */
bool sg_op_answers_to(const sg_pool *pool, uint32_t op, const sg_op *known, sg_text spelling);

/* The same for one node, whose attributes may keep it out of a group. */
static inline bool sg_node_answers_to(const sg_graph *graph, uint32_t node, const sg_op *known,
                                      sg_text spelling) {
    return sg_op_answers_to(graph->pool, sg_graph_node(graph, node)->op, known, spelling) &&
           sg_op_admits(known, sg_node_attrs(graph, node), spelling);
}

#endif
