/* What a run's subgraphs cost in transfers between the devices. */
#ifndef SG_TRAFFIC_H
#define SG_TRAFFIC_H

#include "partition/run.h"

typedef struct {
    uint32_t subgraphs;
    uint32_t without_data; /* Those that only compute constants and shapes. */
    uint32_t nodes;        /* Their members. */
    uint32_t transfers;    /* Each one's distinct inputs and outputs that are not constant. */
} sg_traffic;

/* Fills the zeroed *traffic for the run's result. Its last strategy need not have been rewritten.
 * Gives false if memory runs out. */
bool sg_run_traffic(const sg_run *run, sg_traffic *traffic);

#endif
