/* Adds operators to a registry, and changes those that it has. Texts are copied. The functions
 * that give false or NULL do so when memory runs out. */
#ifndef SG_DEFINE_H
#define SG_DEFINE_H

#include "registry/registry.h"
#include "support/error.h"

/* Gives a record of the operator that may be changed. It is a new operator unless `spelling`, which
 * may start with "domain:", is the name or an alias of one. */
sg_status sg_registry_define(sg_registry *registry, sg_text spelling, sg_op **out, sg_error *err);

sg_status sg_op_add_alias(sg_registry *registry, sg_op *op, sg_text alias, sg_error *err);

/* A copy that lasts as long as the registry, for a field of a record. */
const char *sg_registry_keep(sg_registry *registry, const char *text);

/* The same for a list, which gets a NULL at its end. */
const char *const *sg_registry_keep_list(sg_registry *registry, const char *const *texts,
                                         size_t count);

bool sg_op_include(sg_registry *registry, sg_op *op, const char *group);
bool sg_op_add_param(sg_registry *registry, sg_op *op, sg_param param);

/* Declares all the operator's inputs, and with that which of them it writes. */
bool sg_op_set_inputs(sg_registry *registry, sg_op *op, const sg_input *inputs, size_t count);

#endif
