/* A sum that keeps what each addition rounds away, so that the order of its terms does not show. */
#ifndef SG_SUM_H
#define SG_SUM_H

#include <math.h>

/* Zeroed, it is 0. */
typedef struct {
    double rounded, lost;
} sg_sum;

static inline void sg_sum_add(sg_sum *sum, double term) {
    double next = sum->rounded + term, taken = next - sum->rounded;
    sum->lost += (sum->rounded - (next - taken)) + (term - taken);
    sum->rounded = next;
}

/* After an infinite term, `lost` is no number. */
static inline double sg_sum_total(sg_sum sum) {
    return isfinite(sum.rounded) ? sum.rounded + sum.lost : sum.rounded;
}

#endif
