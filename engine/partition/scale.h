/* Weighs one region at a time against a strategy's upper bounds. Its weight is the size of the
 * distinct constants that enter it. */
#ifndef SG_SCALE_H
#define SG_SCALE_H

#include "partition/atoms.h"

typedef struct {
    double bytes;
    uint32_t region; /* The last that made or read the value. */
    uint32_t trial;  /* The last weighing that met it. */
    bool is_weighed;
    bool is_input; /* Of that region, so that its bytes count. */
} sg_value_load;

typedef struct {
    const sg_atoms *atoms;
    const sg_strategy *strategy;
    sg_error *err;
    double *costs;         /* For each node, negative until it is known; NULL if all are 1. */
    sg_value_load *values; /* NULL if nothing is weighed. */
    uint32_t region, trial;

    long double cost; /* Wide, so that the order of its terms does not show in a double. */
    double bytes;
} sg_scale;

/* Gives false if memory runs out. Release *scale in any case. */
bool sg_scale_init(sg_scale *scale, const sg_atoms *atoms, const sg_strategy *strategy,
                   sg_error *err);
void sg_scale_release(sg_scale *scale);

/* Starts an empty region. */
void sg_scale_clear(sg_scale *scale);

/* Sets *excess to NULL if the region has room for the atom, and else to words about the bound. */
sg_status sg_scale_try(sg_scale *scale, uint32_t atom, const char **excess);
sg_status sg_scale_add(sg_scale *scale, uint32_t atom);

/* The same words about the region as it is. */
const char *sg_scale_excess(const sg_scale *scale);

#endif
