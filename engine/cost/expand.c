/* An *expansion* lets every unit either stay where it is or move to one device. The best such move
 * is a minimum cut, whose side of the sink moves. With one device beside the host, the first
 * expansion from the host is the optimum. */
#include <math.h>

#include "cost/placer.h"

typedef struct {
    sg_placer *placer;
    uint32_t target;
    double toll;
    double scale; /* From seconds to capacities. */
} expansion;

static bool may_move(const expansion *e, uint32_t node) {
    return e->placer->devices[node] != e->target && e->placer->able[node] >> e->target & 1;
}

static double gain_of(const expansion *e, uint32_t node) {
    const sg_device *devices = e->placer->board->devices;
    return devices[e->placer->devices[node]].times[node] - devices[e->target].times[node];
}

static double transfer_of(const expansion *e, uint32_t value, uint32_t device) {
    const sg_device *own = &e->placer->board->devices[device];
    return own->transfers[value] > 0 ? own->transfers[value] + e->toll * own->launch : 0;
}

/* A value is charged twice at most for a device, and the sum must stay below SG_UNCUTTABLE. */
static double choose_scale(const expansion *e) {
    const sg_placer *p = e->placer;
    double total = 0;
    for (uint32_t node = 0; node < p->flow->node_count; node++)
        if (may_move(e, node)) total += fabs(gain_of(e, node));
    for (uint32_t device = 1; device < p->board->device_count; device++)
        for (uint32_t value = 0; value < p->flow->value_count; value++)
            total += 2 * transfer_of(e, value, device);
    return total > 1e-200 ? 0x1p59 / total : 0;
}

/* Charges the cost if any of the listed vertices moves; or with `moves` false, if any stays. */
static void charge_if_any(sg_placer *p, bool moves, int64_t cost) {
    uint32_t vertex = p->vertices.items[0];
    if (p->vertices.count > 1) vertex = sg_network_add_vertex(&p->network);
    sg_network_charge(&p->network, vertex, moves ? cost : -cost);
    for (uint32_t i = 0; p->vertices.count > 1 && i < p->vertices.count; i++)
        sg_network_connect(&p->network, vertex, p->vertices.items[i], moves ? SG_UNCUTTABLE : 0,
                           moves ? 0 : SG_UNCUTTABLE);
}

/* The value crosses the device's border if it has a pin inside and one outside. The pins that
 * cannot change sides may settle either condition. */
static void charge_border(const expansion *e, uint32_t value, uint32_t device) {
    sg_placer *p = e->placer;
    int64_t cost = (int64_t)(transfer_of(e, value, device) * e->scale);
    if (!cost) return;
    bool is_target = device == e->target, has_inside = false;
    bool has_outside = p->flow->is_at_host[value];
    p->vertices.count = 0;
    SG_FOR_EACH(pin, &p->flow->pins, value) {
        bool is_inside = p->devices[pin] == device;
        if (may_move(e, pin) && (is_target || is_inside))
            p->vertices.items[p->vertices.count++] = p->board->leaders[pin];
        else
            *(is_inside ? &has_inside : &has_outside) = true;
    }
    if (!p->vertices.count) return;
    if (!has_inside && !has_outside && p->vertices.count == 2) {
        if (p->vertices.items[0] != p->vertices.items[1])
            sg_network_connect(&p->network, p->vertices.items[0], p->vertices.items[1], cost, cost);
        return;
    }
    if (!has_inside) charge_if_any(p, is_target, cost);
    if (!has_outside) charge_if_any(p, !is_target, cost);
}

static bool expand_to(expansion *e, bool *has_moved) {
    sg_placer *p = e->placer;
    e->scale = choose_scale(e);
    sg_network_reset(&p->network, p->flow->node_count);
    for (uint32_t node = 0; node < p->flow->node_count; node++)
        if (may_move(e, node))
            sg_network_charge(&p->network, p->board->leaders[node],
                              (int64_t)(-gain_of(e, node) * e->scale));
    for (uint32_t device = 1; device < p->board->device_count; device++)
        for (uint32_t value = 0; value < p->flow->value_count; value++)
            charge_border(e, value, device);
    if (!sg_network_cut(&p->network)) return false;
    *has_moved = false;
    for (uint32_t node = 0; node < p->flow->node_count; node++) {
        if (!may_move(e, node) || !sg_network_is_at_sink(&p->network, p->board->leaders[node]))
            continue;
        p->devices[node] = e->target;
        *has_moved = true;
    }
    return true;
}

bool sg_expand(sg_placer *p, double toll, uint32_t most_rounds) {
    uint32_t count = p->board->device_count;
    uint32_t most = count == 2 ? 1 : most_rounds * count;
    for (uint32_t turn = 0, idle = 0; turn < most && idle < count; turn++) {
        bool has_moved;
        if (!expand_to(&(expansion){p, (turn + 1) % count, toll, 0}, &has_moved)) return false;
        idle = has_moved ? 1 : idle + 1;
    }
    return true;
}
