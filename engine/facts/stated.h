/* Joins what is stated of a value with what a rule has inferred. The first of these that knows
 * counts: what the caller *assumes*, what a run *recorded*, what is *inferred*, and what the file
 * *declares*. */
#ifndef SG_STATED_H
#define SG_STATED_H

#include "facts/shape.h"

typedef enum {
    SG_KIND,
    SG_DTYPE,
    SG_SHAPE,
    SG_FILE_SHAPE, /* What follows from the file alone, and so may be written into it. */
    /* What holds in every run that fits the inputs' declarations and what is assumed. It owes
     * nothing to what is recorded, or to what is declared of other values. */
    SG_CERTAIN_SHAPE,
    SG_ASPECT_COUNT
} sg_aspect;

/* The type or the shape of a variable. It fails if the statements contradict each other. */
sg_status sg_stated_seed(const sg_graph *graph, uint32_t value, sg_aspect aspect, sg_fact *out,
                         sg_error *err);

/* The type that a variable gets if no rule gives it another, or 0. */
sg_fact sg_stated_default_dtype(const sg_graph *graph, uint32_t value);

/* The type or the shape of an operator's output, from what its rule gave. */
sg_fact sg_stated_complete(const sg_graph *graph, uint32_t value, sg_aspect aspect,
                           sg_fact inferred);

/* Fails if what is assumed or recorded of an input is something that its runtime would refuse. */
sg_status sg_stated_check_claims(const sg_graph *graph, uint32_t value, sg_error *err);

/* Whether a runtime would refuse a value of this type and shape where `declared` is expected. */
bool sg_type_contradicts(const sg_pool *pool, const sg_type *declared, sg_fact dtype,
                         sg_fact shape);

#endif
