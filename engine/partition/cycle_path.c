#include "partition/cycle_path.h"

enum { FREE_STEPS = 4000000, STEPS_PER_NODE = 16 };

typedef struct {
    sg_path_finder *finder;
    const sg_plan *plan;
    uint32_t start, goal_region, goal_rank;
    sg_direction direction;
} path_search;

static void reach(const path_search *s, uint32_t from, uint32_t node) {
    s->finder->steps++;
    uint32_t rank = s->plan->ranks[node];
    bool is_past_goal = s->direction == SG_FORWARD ? rank > s->goal_rank : rank < s->goal_rank;
    bool is_direct = from == s->start && s->plan->verdicts[node].region == s->goal_region;
    if (is_past_goal || is_direct || s->finder->reached_from.items[node] != SG_NONE) return;
    s->finder->reached_from.items[node] = from;
    s->finder->queue.items[s->finder->queue.count++] = node;
}

static void reach_list(const path_search *s, uint32_t from, const sg_lists *lists, uint32_t list) {
    uint32_t node;
    for (uint32_t i = 0; (node = sg_lists_at(lists, list, i)) != SG_NONE; i++) reach(s, from, node);
}

/* Breadth first. It ends at a member of the goal, as growth has seen that there is a path. */
static uint32_t search(const path_search *s) {
    const sg_plan *plan = s->plan;
    sg_path_finder *finder = s->finder;
    reach(s, s->start, s->start);
    for (uint32_t i = 0; i < finder->queue.count; i++) {
        uint32_t node = finder->queue.items[i], region = plan->verdicts[node].region;
        if (region == s->goal_region) return node;
        reach_list(s, node, &plan->neighbours[s->direction], node);
        if (region != SG_NONE && region != plan->verdicts[finder->reached_from.items[node]].region)
            reach_list(s, node, &plan->members, region);
    }
    return s->start;
}

static void reverse(sg_ids *ids) {
    for (uint32_t low = 0, high = ids->count - 1; low < high; low++, high--) {
        uint32_t id = ids->items[low];
        ids->items[low] = ids->items[high];
        ids->items[high] = id;
    }
}

bool sg_find_cycle_path(sg_path_finder *finder, const sg_plan *plan, uint32_t node) {
    uint32_t count = plan->graph->nodes.count, member = plan->verdicts[node].blocked_at;
    finder->path.count = finder->queue.count = 0;
    if (!sg_ids_cover(&finder->reached_from, count) || !SG_RESERVE(finder->queue, count) ||
        !SG_RESERVE(finder->path, count))
        return false;
    const path_search s = {
        .finder = finder,
        .plan = plan,
        .start = node,
        .goal_region = plan->verdicts[member].region,
        .goal_rank = plan->ranks[member],
        .direction = plan->ranks[node] < plan->ranks[member] ? SG_FORWARD : SG_BACKWARD,
    };
    finder->is_abridged = finder->steps > FREE_STEPS + (uint64_t)STEPS_PER_NODE * count;
    if (finder->is_abridged)
        finder->path.items[finder->path.count++] = member;
    else
        for (uint32_t at = search(&s); at != node; at = finder->reached_from.items[at])
            finder->path.items[finder->path.count++] = at;
    finder->path.items[finder->path.count++] = node;
    if (s.direction == SG_FORWARD) reverse(&finder->path);
    for (uint32_t i = 0; i < finder->queue.count; i++)
        finder->reached_from.items[finder->queue.items[i]] = SG_NONE;
    return true;
}

void sg_path_finder_release(sg_path_finder *finder) {
    free(finder->path.items);
    free(finder->reached_from.items);
    free(finder->queue.items);
    *finder = (sg_path_finder){0};
}
