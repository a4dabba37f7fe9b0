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

/* Adds to *traffic what the stages from `first` to before `end` have accepted. The last of them
 * need not have been rewritten. Gives false if memory runs out. */
bool sg_run_traffic(const sg_run *run, uint32_t first, uint32_t end, sg_traffic *traffic);

#endif
