#include "report/cycle_path.h"

enum { FREE_STEPS = 4000000, STEPS_PER_NODE = 16 };

typedef struct {
    sg_path_finder *finder;
    sg_contraction units;
    uint32_t start, goal; /* A node and a rank. */
    sg_direction direction;
} path_search;

static void reach(const path_search *s, uint32_t from, uint32_t node) {
    s->finder->steps++;
    const uint32_t *ranks = s->units.ranks;
    bool is_past_goal = s->direction == SG_FORWARD ? ranks[node] > s->goal : ranks[node] < s->goal;
    bool is_direct = ranks[from] == ranks[s->start] && ranks[node] == s->goal;
    if (is_past_goal || is_direct || s->finder->reached_from.items[node] != SG_NONE) return;
    s->finder->reached_from.items[node] = from;
    s->finder->queue.items[s->finder->queue.count++] = node;
}

static void reach_list(const path_search *s, uint32_t from, const sg_lists *lists, uint32_t list) {
    SG_FOR_EACH(node, lists, list) reach(s, from, node);
}

/* Breadth first. Gives the member of the goal that it reached, or SG_NONE. */
static uint32_t search(const path_search *s) {
    sg_path_finder *finder = s->finder;
    reach(s, s->start, s->start);
    for (uint32_t i = 0; i < finder->queue.count; i++) {
        uint32_t node = finder->queue.items[i], rank = s->units.ranks[node];
        if (rank == s->goal) return node;
        reach_list(s, node, &s->units.neighbours[s->direction], node);
        if (!i || rank != s->units.ranks[finder->reached_from.items[node]])
            reach_list(s, node, &finder->members, rank);
    }
    return SG_NONE;
}

static void reverse(sg_ids *ids) {
    for (uint32_t low = 0, high = ids->count - 1; low < high; low++, high--) {
        uint32_t id = ids->items[low];
        ids->items[low] = ids->items[high];
        ids->items[high] = id;
    }
}

static bool prepare(sg_path_finder *finder, sg_contraction units) {
    finder->path.count = finder->queue.count = 0;
    if (finder->ranks != units.ranks) {
        finder->ranks = NULL;
        sg_lists_release(&finder->members);
        if (!sg_lists_gather(units.ranks, units.count, units.count, &finder->members)) return false;
        finder->ranks = units.ranks;
    }
    return sg_ids_cover(&finder->reached_from, units.count) &&
           SG_RESERVE(finder->queue, units.count) && SG_RESERVE(finder->path, units.count);
}

bool sg_find_cycle_path(sg_path_finder *finder, sg_contraction units, uint32_t node,
                        uint32_t other) {
    if (!prepare(finder, units)) return false;
    const path_search s = {finder, units, node, units.ranks[other],
                           units.ranks[node] < units.ranks[other] ? SG_FORWARD : SG_BACKWARD};
    finder->is_abridged = finder->steps > FREE_STEPS + (uint64_t)STEPS_PER_NODE * units.count;
    uint32_t at = finder->is_abridged ? other : search(&s);
    if (at != SG_NONE) {
        for (; at != node; at = finder->is_abridged ? node : finder->reached_from.items[at])
            finder->path.items[finder->path.count++] = at;
        finder->path.items[finder->path.count++] = node;
        if (s.direction == SG_FORWARD) reverse(&finder->path);
    }
    for (uint32_t i = 0; i < finder->queue.count; i++)
        finder->reached_from.items[finder->queue.items[i]] = SG_NONE;
    return true;
}

void sg_path_finder_release(sg_path_finder *finder) {
    free(finder->path.items);
    free(finder->reached_from.items);
    free(finder->queue.items);
    sg_lists_release(&finder->members);
    *finder = (sg_path_finder){0};
}
