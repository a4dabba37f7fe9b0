/* Push and relabel, first in first out. Distances are measured again after each so many relabels,
 * without which a long chain of nodes would take quadratic time. */
#include "cost/min_cut.h"

uint32_t sg_network_add_vertex(sg_network *network) {
    network->lacks_memory |= !SG_PUSH(network->vertices, ((sg_vertex){.first_arc = SG_NONE}));
    return network->vertices.count - 1;
}

void sg_network_reset(sg_network *network, uint32_t vertex_count) {
    network->vertices.count = network->arcs.count = 0;
    for (uint32_t i = 0; i < vertex_count; i++) sg_network_add_vertex(network);
}

void sg_network_release(sg_network *network) {
    free(network->vertices.items);
    free(network->arcs.items);
    *network = (sg_network){0};
}

void sg_network_charge(sg_network *network, uint32_t vertex, int64_t cost) {
    if (!network->lacks_memory) network->vertices.items[vertex].excess += cost;
}

static void add_arc(sg_network *network, uint32_t tail, uint32_t head, int64_t room) {
    sg_vertex *from = &network->vertices.items[tail];
    network->arcs.items[network->arcs.count] = (sg_arc){head, from->first_arc, room};
    from->first_arc = network->arcs.count++;
}

void sg_network_connect(sg_network *network, uint32_t tail, uint32_t head, int64_t forward,
                        int64_t backward) {
    network->lacks_memory |= !SG_RESERVE(network->arcs, 2);
    if (network->lacks_memory) return;
    add_arc(network, tail, head, forward);
    add_arc(network, head, tail, backward);
}

typedef struct {
    sg_vertex *vertices;
    sg_arc *arcs;
    uint32_t count;
    uint32_t *queue; /* A ring with room for every vertex. */
    uint32_t front, length;
    uint32_t relabels;
} flow;

static void enqueue(flow *f, uint32_t vertex) {
    f->queue[((size_t)f->front + f->length++) % f->count] = vertex;
    f->vertices[vertex].is_queued = true;
}

/* A vertex with a negative excess still has room to the sink. Afterwards the queue has those with
 * an excess that can get there, from the farthest, so that one sweep carries it along a chain. */
static void measure_distances(flow *f) {
    uint32_t end = 0;
    for (uint32_t id = 0; id < f->count; id++) {
        sg_vertex *vertex = &f->vertices[id];
        vertex->distance = vertex->excess < 0 ? 0 : SG_NONE;
        vertex->current_arc = vertex->first_arc;
        vertex->is_queued = false;
        if (vertex->excess < 0) f->queue[end++] = id;
    }
    for (uint32_t at = 0; at < end; at++) {
        const sg_vertex *near = &f->vertices[f->queue[at]];
        for (uint32_t arc = near->first_arc; arc != SG_NONE; arc = f->arcs[arc].next) {
            sg_vertex *far = &f->vertices[f->arcs[arc].head];
            if (far->distance != SG_NONE || !f->arcs[arc ^ 1].room) continue;
            far->distance = near->distance + 1;
            f->queue[end++] = f->arcs[arc].head;
        }
    }
    for (uint32_t at = 0, last = end - 1; at < end / 2; at++, last--) {
        uint32_t kept = f->queue[at];
        f->queue[at] = f->queue[last];
        f->queue[last] = kept;
    }
    f->front = f->length = f->relabels = 0;
    for (uint32_t at = 0; at < end; at++)
        if (f->vertices[f->queue[at]].excess > 0) enqueue(f, f->queue[at]);
}

static void relabel(flow *f, sg_vertex *vertex) {
    uint32_t nearest = SG_NONE;
    for (uint32_t arc = vertex->first_arc; arc != SG_NONE; arc = f->arcs[arc].next)
        if (f->arcs[arc].room && f->vertices[f->arcs[arc].head].distance < nearest)
            nearest = f->vertices[f->arcs[arc].head].distance;
    vertex->distance = nearest >= f->count ? SG_NONE : nearest + 1;
    vertex->current_arc = vertex->first_arc;
    f->relabels++;
}

static void push(flow *f, sg_vertex *vertex, uint32_t arc) {
    sg_vertex *head = &f->vertices[f->arcs[arc].head];
    int64_t amount = vertex->excess < f->arcs[arc].room ? vertex->excess : f->arcs[arc].room;
    f->arcs[arc].room -= amount;
    f->arcs[arc ^ 1].room += amount;
    vertex->excess -= amount;
    head->excess += amount;
    if (head->excess > 0 && !head->is_queued) enqueue(f, f->arcs[arc].head);
}

static void discharge(flow *f, sg_vertex *vertex) {
    while (vertex->excess > 0 && vertex->distance != SG_NONE) {
        uint32_t arc = vertex->current_arc;
        if (arc == SG_NONE)
            relabel(f, vertex);
        else if (f->arcs[arc].room && f->vertices[f->arcs[arc].head].distance < vertex->distance)
            push(f, vertex, arc);
        else
            vertex->current_arc = f->arcs[arc].next;
    }
    vertex->is_queued = false;
}

bool sg_network_cut(sg_network *network) {
    flow f = {network->vertices.items, network->arcs.items, network->vertices.count,
              .queue = sg_ids_new(network->vertices.count)};
    bool ok = f.queue && !network->lacks_memory;
    if (ok) measure_distances(&f);
    while (ok && f.length) {
        uint32_t vertex = f.queue[f.front];
        f.front = (f.front + 1) % f.count;
        f.length--;
        discharge(&f, &f.vertices[vertex]);
        if (!f.length || f.relabels > f.count) measure_distances(&f);
    }
    free(f.queue);
    return ok;
}
