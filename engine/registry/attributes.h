/* The attributes of operators and groups, such as their rules, with nnvm's priority levels. An
 * operator's value is worked out from its own settings and those of its groups, so it does not
 * matter which came first. The functions that give false do so when memory runs out. */
#ifndef SG_ATTRIBUTES_H
#define SG_ATTRIBUTES_H

#include "registry/op.h"

/* The level of a default, which gives way to any other setting and never ties. */
enum { SG_DEFAULT_LEVEL = 0 };

/* An operator, or with no domain a group. */
typedef struct {
    const char *domain, *name;
} sg_owner;

typedef struct {
    sg_owner owner;
    const char *name;
    int64_t level;
    uint32_t value;          /* What the API that set it knows it by. */
    const sg_format *format; /* If set, it is built in, and only that format's operators get it. */
    uint32_t older;          /* Another setting of the same owner, or SG_NONE. */
} sg_attribute;

/* A zeroed table is empty. */
typedef struct {
    SG_ARRAY(sg_attribute) settings;
    sg_strings owners; /* Their names, which several domains may share. */
    sg_ids newest;     /* For each of those, its newest setting. */
} sg_attribute_table;

void sg_attribute_table_release(sg_attribute_table *table);

/* Its texts are copied. */
bool sg_attribute_set(sg_registry *registry, sg_attribute setting);
void sg_attribute_unset(sg_registry *registry, sg_owner owner, const char *name, int64_t level);

/* Lists the owner's own settings from the newest, and then gives NULL. Start with NULL. What these
 * functions give is valid until the next change. */
const sg_attribute *sg_attribute_next(const sg_registry *registry, sg_owner owner,
                                      const sg_attribute *previous);

typedef struct {
    const sg_attribute *winner; /* NULL if it is not set. */
    const sg_attribute *rival;  /* Another owner's at the same level, or NULL. */
} sg_resolution;

/* `joining`, unless NULL, is a group to count as if the operator were in it. */
sg_resolution sg_attribute_of_op(const sg_registry *registry, const sg_op *op, const char *name,
                                 const char *joining);

sg_resolution sg_attribute_of_group(const sg_registry *registry, const char *group,
                                    const char *name);

#endif
