/* Tries several starts, improves each, and keeps the fastest. Start at the end.
 *
 * To improve is to move to one device after another the best set of nodes, which is a minimum cut
 * (expand.c). Launches do not fit in a cut, so moves.c then moves whole subgraphs while that pays.
 */
#include <math.h>

#include "cost/placer.h"
#include "support/sum.h"

/* Above so many nodes, fewer starts are tried, and none thoroughly. */
enum { MOST_FOR_ALL_STARTS = 20000, MOST_RECOUNTED_NODES = 4000000 };

/* A toll on each transfer, in launches, steers a cut towards fewer subgraphs. */
static const double all_tolls[] = {0, 1.0 / 4, 1.0 / 16, 1.0 / 8, 1.0 / 2, 1};

static bool crosses(const sg_flow *flow, const uint32_t *devices, uint32_t value, uint32_t device,
                    uint32_t node, uint32_t its_device) {
    bool has_inside = false, has_outside = flow->is_at_host[value];
    SG_FOR_EACH(pin, &flow->pins, value) {
        *((pin == node ? its_device : devices[pin]) == device ? &has_inside : &has_outside) = true;
        if (has_inside && has_outside) return true;
    }
    return false;
}

/* As if `node`, which may be SG_NONE, were on `its_device`. */
static double transfers_of(const sg_board *board, const uint32_t *devices, uint32_t value,
                           uint32_t node, uint32_t its_device) {
    double time = 0;
    for (uint32_t device = 1; device < board->device_count; device++)
        if (board->devices[device].transfers[value] > 0 &&
            crosses(board->flow, devices, value, device, node, its_device))
            time += board->devices[device].transfers[value];
    return time;
}

double sg_placement_time(const sg_board *board, const uint32_t *devices) {
    sg_sum time = {0};
    for (uint32_t node = 0; node < board->flow->node_count; node++)
        sg_sum_add(&time, board->devices[devices[node]].times[node]);
    for (uint32_t value = 0; value < board->flow->value_count; value++)
        sg_sum_add(&time, transfers_of(board, devices, value, SG_NONE, SG_HOST));
    return sg_sum_total(time);
}

double sg_placement_extra_transfers(const sg_board *board, const uint32_t *devices, uint32_t node,
                                    uint32_t device) {
    double time = 0;
    SG_FOR_EACH(value, &board->flow->values, node) {
        time += transfers_of(board, devices, value, node, device) -
                transfers_of(board, devices, value, SG_NONE, SG_HOST);
    }
    return time;
}

uint32_t sg_placement_launches(const sg_flow *flow, const uint32_t *devices, uint32_t device,
                               bool from_end, uint32_t *levels) {
    uint32_t most = 0;
    for (uint32_t i = 0; i < flow->node_count; i++) {
        uint32_t node = from_end ? flow->node_count - 1 - i : i;
        bool is_inside = devices[node] == device;
        uint32_t level = is_inside;
        SG_FOR_EACH(other, from_end ? &flow->after : &flow->before, node) {
            uint32_t through = levels[other] + (is_inside && devices[other] != device);
            if (through > level) level = through;
        }
        levels[node] = level;
        if (level > most) most = level;
    }
    return most;
}

double sg_placer_launch_time(const sg_placer *p) {
    double time = 0;
    for (uint32_t device = 1; device < p->board->device_count; device++)
        if (p->board->devices[device].launch > 0)
            time += p->board->devices[device].launch *
                    sg_placement_launches(p->flow, p->devices, device, false, p->levels);
    return time;
}

static void find_able_devices(sg_placer *p) {
    for (uint32_t leader = 0; leader < p->flow->node_count; leader++) {
        uint32_t able = 1 << SG_HOST;
        for (uint32_t device = 1; device < p->board->device_count; device++) {
            bool is_able = true;
            SG_FOR_EACH(member, &p->units, leader) {
                is_able = is_able && isfinite(p->board->devices[device].times[member]);
            }
            able |= (uint32_t)is_able << device;
        }
        SG_FOR_EACH(member, &p->units, leader) p->able[member] = able;
    }
}

static bool prepare(sg_placer *p) {
    uint32_t count = p->flow->node_count;
    uint32_t **lists[] = {&p->able, &p->devices, &p->levels, &p->keys, &p->undo};
    bool ok = SG_RESERVE(p->vertices, (size_t)count + 1);
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
        *lists[i] = SG_ALLOCATE(uint32_t, count);
        ok = ok && *lists[i];
    }
    p->pin_counts = SG_ALLOCATE(uint32_t, (size_t)p->flow->value_count * p->board->device_count);
    ok = ok && p->pin_counts && sg_lists_gather(p->board->leaders, count, count, &p->units);
    if (ok) find_able_devices(p);
    return ok;
}

static void release(sg_placer *p) {
    sg_lists_release(&p->units);
    sg_network_release(&p->network);
    void *arrays[] = {p->able,   p->devices, p->pin_counts, p->vertices.items,
                      p->levels, p->keys,    p->undo};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) free(arrays[i]);
}

typedef struct {
    uint32_t *devices;
    double time;
} record;

static void keep_if_faster(const sg_placer *p, record *best) {
    double time = sg_placement_time(p->board, p->devices) + sg_placer_launch_time(p);
    if (time >= best->time) return;
    best->time = time;
    memcpy(best->devices, p->devices, p->flow->node_count * sizeof *p->devices);
}

static bool improve(sg_placer *p, record *best) {
    if (!sg_move_subgraphs(p, false)) return false;
    p->recounts_left = MOST_RECOUNTED_NODES;
    if (p->flow->node_count <= MOST_FOR_ALL_STARTS && !sg_move_subgraphs(p, true)) return false;
    keep_if_faster(p, best);
    return true;
}

static size_t count_tolls(const sg_board *board) {
    for (uint32_t device = 1; device < board->device_count; device++)
        if (board->devices[device].launch > 0)
            return board->flow->node_count > MOST_FOR_ALL_STARTS
                       ? 2
                       : sizeof all_tolls / sizeof *all_tolls;
    return 1;
}

static bool search(sg_placer *p, uint32_t *fastest, uint32_t *greedy) {
    uint32_t count = p->flow->node_count, most_rounds = count > MOST_FOR_ALL_STARTS ? 2 : 10;
    record best = {.time = INFINITY};
    best.devices = fastest;
    memset(fastest, 0, count * sizeof *fastest);
    keep_if_faster(p, &best);
    for (size_t i = 0; i < count_tolls(p->board); i++) {
        memset(p->devices, 0, count * sizeof *p->devices);
        if (!sg_expand(p, all_tolls[i], most_rounds) || !improve(p, &best)) return false;
    }
    for (uint32_t node = 0; node < count; node++)
        greedy[node] = p->devices[node] = (uint32_t)__builtin_ffs((int)(p->able[node] >> 1));
    return improve(p, &best);
}

bool sg_place(const sg_board *board, uint32_t *fastest, uint32_t *greedy) {
    sg_placer placer = {.board = board, .flow = board->flow};
    bool ok = prepare(&placer) && search(&placer, fastest, greedy);
    release(&placer);
    return ok;
}
