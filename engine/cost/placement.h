/* Gives each node the device on which the whole model is fastest. Device 0 is the host.
 *
 * Nodes run one at a time. So the time of a *placement* is that of each node on its device; plus,
 * for each value and each device but the host, a transfer if the value has pins on both sides of
 * that device's border; plus a launch for each subgraph. A device needs as many subgraphs as the
 * most times that a path enters it. The host has the inputs and the outputs of the graph. */
#ifndef SG_PLACEMENT_H
#define SG_PLACEMENT_H

#include "cost/flow.h"

enum { SG_HOST = 0, SG_MOST_DEVICES = 32 };

/* All in seconds. */
typedef struct {
    const double *times;     /* For each node; infinite where the device cannot run it. */
    const double *transfers; /* For each value; NULL for the host. */
    double launch;
} sg_device;

typedef struct {
    const sg_flow *flow;
    const sg_device *devices;
    uint32_t device_count;
    /* For each node, one and the same member of the *unit* that must share a device, or itself. */
    const uint32_t *leaders;
} sg_board;

/* `fastest` and `greedy` get a device for each node; the second the first that can run its unit.
 * `fastest` is the optimum if there is one device beside the host, with no launch cost. Otherwise
 * it is no slower than the host alone or than `greedy`. Gives false if memory runs out. */
bool sg_place(const sg_board *board, uint32_t *fastest, uint32_t *greedy);

/* The time of a placement, without its launches. */
double sg_placement_time(const sg_board *board, const uint32_t *devices);

/* How many subgraphs a device needs. `levels` gets, for each node, how many of them start no later
 * than the node does; or with `from_end`, how many end no sooner. */
uint32_t sg_placement_launches(const sg_flow *flow, const uint32_t *devices, uint32_t device,
                               bool from_end, uint32_t *levels);

/* What the node's transfers would grow by if it alone went to that device. */
double sg_placement_extra_transfers(const sg_board *board, const uint32_t *devices, uint32_t node,
                                    uint32_t device);

#endif
