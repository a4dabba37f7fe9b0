/* A minimum cut between a source and a sink. Vertices are numbered from 0; the two ends have no
 * numbers, as each vertex has its own arcs from the source and to the sink. A zeroed network is
 * empty. Adding to one records a lack of memory, which sg_network_cut then reports. */
#ifndef SG_MIN_CUT_H
#define SG_MIN_CUT_H

#include "support/array.h"

/* Capacities are whole, so that no flow is lost to rounding. The finite ones of a network must add
 * up to less than SG_UNCUTTABLE. */
#define SG_UNCUTTABLE (INT64_C(1) << 61)

typedef struct {
    uint32_t head, next; /* `next` is another arc of the same tail. Arc a ^ 1 is the reverse. */
    int64_t room;
} sg_arc;

typedef struct {
    int64_t excess; /* Its arc from the source, less that to the sink. */
    uint32_t first_arc, current_arc;
    uint32_t distance; /* To the sink, at least. */
    bool is_queued;
} sg_vertex;

typedef struct {
    SG_ARRAY(sg_vertex) vertices;
    SG_ARRAY(sg_arc) arcs;
    bool lacks_memory;
} sg_network;

/* Starts again with so many vertices, and keeps the memory. */
void sg_network_reset(sg_network *network, uint32_t vertex_count);
void sg_network_release(sg_network *network);

uint32_t sg_network_add_vertex(sg_network *network);

/* The cut pays `cost` if the vertex is on the sink's side, or minus that if it is not. */
void sg_network_charge(sg_network *network, uint32_t vertex, int64_t cost);

/* It pays `forward` if only the head is on the sink's side, and `backward` if only the tail is. */
void sg_network_connect(sg_network *network, uint32_t tail, uint32_t head, int64_t forward,
                        int64_t backward);

/* Finds the cheapest cut with the smallest side of the sink. Gives false if memory ran out. */
bool sg_network_cut(sg_network *network);

static inline bool sg_network_is_at_sink(const sg_network *network, uint32_t vertex) {
    return network->vertices.items[vertex].distance != SG_NONE;
}

#endif
