/* The cost and weight of one region at a time, for a strategy's upper bounds. Its weight is the
 * size of the distinct constants that enter it. */
#ifndef SG_TOTALS_H
#define SG_TOTALS_H

#include "grouping/atoms.h"
#include "support/sum.h"

typedef struct {
    double bytes;
    uint32_t region; /* The last that made or read the value. */
    uint32_t trial;  /* The last weighing that met it. */
    bool is_weighed;
    bool is_input; /* Of that region, so that its bytes count. */
} sg_value_weight;

typedef struct {
    const sg_atoms *atoms;
    const sg_strategy *strategy;
    sg_error *err;
    double *costs;           /* For each node, negative until it is known; NULL if all are 1. */
    sg_value_weight *values; /* NULL if nothing is weighed. */
    uint32_t region, trial;

    sg_sum cost;
    double bytes;
} sg_totals;

/* Gives false if memory runs out. Release *totals in any case. */
bool sg_totals_init(sg_totals *totals, const sg_atoms *atoms, const sg_strategy *strategy,
                    sg_error *err);
void sg_totals_release(sg_totals *totals);

/* These ask the strategy only once. The second needs one that weighs, and a node at the value. */
sg_status sg_totals_cost_of(sg_totals *totals, uint32_t node, double *cost);
sg_status sg_totals_bytes_of(sg_totals *totals, uint32_t node, uint32_t value, double *bytes);

/* Starts an empty region. */
void sg_totals_clear(sg_totals *totals);

/* Sets *excess to NULL if the region has room for the atom, and else to words about the bound. */
sg_status sg_totals_try(sg_totals *totals, uint32_t atom, const char **excess);
sg_status sg_totals_add(sg_totals *totals, uint32_t atom);

/* The same words about the region as it is. */
const char *sg_totals_excess(const sg_totals *totals);

#endif
