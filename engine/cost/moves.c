/* Launches do not fit in a cut, so this moves sets of nodes while that saves time.
 *
 * The nodes of a device with one level are a subgraph. Without them the device needs a launch less,
 * and another device that gets them needs at most one more. So such a move is scored from its own
 * nodes alone. A thorough search counts all launches again instead, within a budget of nodes. */
#include <math.h>

#include "cost/placer.h"

/* A gain that is smaller than this share of what was added up may be only rounding. */
#define LEAST_GAIN 1e-12

typedef struct {
    sg_placer *placer;
    bool is_thorough;
    bool has_moved;
    double launch_time;      /* Of the placement in hand, if it is thorough. */
    double change, turnover; /* The sum of the terms of the move in hand, and of their sizes. */
} mover;

static uint32_t *pin_counts_of(const sg_placer *p, uint32_t value) {
    return &p->pin_counts[(size_t)value * p->board->device_count];
}

static void count_pins(sg_placer *p) {
    memset(p->pin_counts, 0,
           (size_t)p->flow->value_count * p->board->device_count * sizeof *p->pin_counts);
    for (uint32_t value = 0; value < p->flow->value_count; value++)
        SG_FOR_EACH(pin, &p->flow->pins, value) pin_counts_of(p, value)[p->devices[pin]]++;
}

static double transfer_at(const sg_placer *p, uint32_t value, uint32_t device) {
    uint32_t inside = pin_counts_of(p, value)[device];
    uint32_t all = sg_lists_span(&p->flow->pins, value).count + p->flow->is_at_host[value];
    return device != SG_HOST && inside && inside < all ? p->board->devices[device].transfers[value]
                                                       : 0;
}

static void replace_term(mover *m, double before, double after) {
    m->change += after - before;
    m->turnover += after + before;
}

static void move_node(mover *m, uint32_t node, uint32_t to) {
    sg_placer *p = m->placer;
    uint32_t from = p->devices[node];
    if (from == to) return;
    replace_term(m, p->board->devices[from].times[node], p->board->devices[to].times[node]);
    SG_FOR_EACH(value, &p->flow->values, node) {
        double before = transfer_at(p, value, from) + transfer_at(p, value, to);
        pin_counts_of(p, value)[from]--;
        pin_counts_of(p, value)[to]++;
        replace_term(m, before, transfer_at(p, value, from) + transfer_at(p, value, to));
    }
    p->devices[node] = to;
}

static bool is_gain(const mover *m) { return m->change < -LEAST_GAIN * m->turnover; }

/* Whether the move that has been made pays, with its launches. */
static bool pays(mover *m, uint32_t from, uint32_t to) {
    sg_placer *p = m->placer;
    double saved = p->board->devices[from].launch, added = p->board->devices[to].launch;
    if (!m->is_thorough) {
        replace_term(m, saved, added);
        return is_gain(m);
    }
    /* It may close a gap between two subgraphs too, but hardly more. */
    if (m->change > 2 * (saved + added) || p->recounts_left < p->flow->node_count) return false;
    p->recounts_left -= p->flow->node_count;
    double launch_time = sg_placer_launch_time(p);
    replace_term(m, m->launch_time, launch_time);
    if (is_gain(m)) m->launch_time = launch_time;
    return is_gain(m);
}

/* The nodes have one device. Each takes its whole unit along. */
static bool try_move(mover *m, const uint32_t *nodes, uint32_t count, uint32_t to) {
    sg_placer *p = m->placer;
    uint32_t from = p->devices[nodes[0]], moved = 0;
    for (uint32_t i = 0; i < count; i++)
        if (from == to || p->devices[nodes[i]] != from || !(p->able[nodes[i]] >> to & 1))
            return false;
    m->change = m->turnover = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (p->devices[nodes[i]] == to) continue;
        SG_FOR_EACH(member, &p->units, p->board->leaders[nodes[i]]) {
            move_node(m, member, to);
            p->undo[moved++] = member;
        }
    }
    if (pays(m, from, to)) return m->has_moved = true;
    while (moved) move_node(m, p->undo[--moved], from);
    return false;
}

/* Tries each set of the nodes that have one key. */
static bool try_sets(mover *m) {
    sg_placer *p = m->placer;
    sg_lists sets = {0};
    bool ok = sg_lists_gather(p->keys, p->flow->node_count, p->flow->node_count, &sets);
    for (uint32_t key = 0; ok && key < sets.ends.count; key++) {
        sg_span set = sg_lists_span(&sets, key);
        for (uint32_t to = 0; set.count && to < p->board->device_count; to++)
            if (try_move(m, &sets.ids.items[set.first], set.count, to)) break;
    }
    sg_lists_release(&sets);
    return ok;
}

static bool try_subgraphs(mover *m, uint32_t device, bool from_end) {
    sg_placer *p = m->placer;
    sg_placement_launches(p->flow, p->devices, device, from_end, p->levels);
    for (uint32_t node = 0; node < p->flow->node_count; node++)
        p->keys[node] = p->devices[node] == device ? p->levels[node] - 1 : SG_NONE;
    return try_sets(m);
}

static bool is_movable(const sg_placer *p, uint32_t node) { return p->able[node] != 1 << SG_HOST; }

/* Gives the seed as a key to all the movable nodes of its device that edges join it to. */
static void flood(sg_placer *p, uint32_t seed) {
    uint32_t *stack = p->levels, depth = 0;
    p->keys[seed] = stack[depth++] = seed;
    while (depth) {
        uint32_t node = stack[--depth];
        const sg_lists *sides[] = {&p->flow->before, &p->flow->after};
        for (int side = 0; side < 2; side++) {
            SG_FOR_EACH(other, sides[side], node) {
                if (p->keys[other] != SG_NONE || p->devices[other] != p->devices[seed] ||
                    !is_movable(p, other))
                    continue;
                p->keys[other] = seed;
                stack[depth++] = other;
            }
        }
    }
}

static bool try_connected_parts(mover *m) {
    sg_placer *p = m->placer;
    memset(p->keys, 0xff, p->flow->node_count * sizeof *p->keys);
    for (uint32_t node = 0; node < p->flow->node_count; node++)
        if (p->keys[node] == SG_NONE && is_movable(p, node)) flood(p, node);
    return try_sets(m);
}

static bool try_units(mover *m) {
    sg_placer *p = m->placer;
    for (uint32_t node = 0; node < p->flow->node_count; node++)
        p->keys[node] = is_movable(p, node) ? p->board->leaders[node] : SG_NONE;
    return try_sets(m);
}

bool sg_move_subgraphs(sg_placer *p, bool thorough) {
    enum { MOST_ROUNDS = 20 };
    count_pins(p);
    mover m = {p, thorough, true, .launch_time = thorough ? sg_placer_launch_time(p) : 0};
    bool ok = true;
    for (int round = 0; ok && m.has_moved && round < MOST_ROUNDS; round++) {
        m.has_moved = false;
        for (uint32_t device = 1; ok && device < p->board->device_count; device++)
            ok = try_subgraphs(&m, device, false) && try_subgraphs(&m, device, true);
        if (ok && thorough) ok = try_connected_parts(&m) && try_units(&m);
    }
    return ok;
}
