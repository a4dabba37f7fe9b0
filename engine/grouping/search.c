/* Of the region and its neighbour, the earlier in the order searches forwards and the later one
 * backwards. The two sides take turns, an edge at a time, and look only at units that lie between
 * the two, so a search costs about twice what its cheaper side would alone.
 *
 * Each refinement is there for certain shapes of tests/support/hard_shapes.lua, whose searches
 * would otherwise grow with the graph. tests/partition/search_steps_spec.lua counts their steps.
 *
 *   searching from both ends                                     weights
 *   one edge to a step, and a step for a member without edges    stack, gradients, decoder
 *   a region lists its newest members first                      attention
 *   jumps: a unit remembers a blocker that it reaches            cache, skips, attention
 *   a neighbour remembers its blocker                            fan, detour
 *   a neighbour remembers the members that it was clear of       masks
 *   a neighbour's edges are listed from where the last stopped   pairs
 *   reordering even if the neighbour is refused                  towers
 *   stopping once the two sides have passed each other           towers */
#include "grouping/search.h"

enum { UNSEEN = 2, FIRST_EARLY_STOP = 8 };

#define AT_JUMP SG_NONE

typedef struct {
    uint8_t seen_by;           /* A direction, or UNSEEN. */
    uint32_t reached_from;     /* The unit from which that side came. */
    uint32_t member, position; /* The next edge to follow, or AT_JUMP. */
    uint32_t next_in_queue;
    /* By direction, a unit that this one is known to reach and that once blocked a neighbour.
     * Jumps are kept for the whole run, since contraction never takes a path away. */
    uint32_t jump[2];
} unit_state;

typedef struct {
    uint64_t label;
    uint32_t unit;
} seen_unit;

typedef struct {
    uint32_t start;
    uint32_t first, last; /* The queue; `first` is SG_NONE when it is empty. */
    seen_unit *seen;      /* Without the start. */
    uint32_t seen_count;
} search_side;

struct sg_search {
    sg_units *units;
    unit_state *states;
    search_side sides[2];
    uint32_t region, neighbour;
    sg_hints *hints;
    uint64_t steps;
};

sg_search *sg_search_new(sg_units *units, uint32_t node_count) {
    sg_search *search = malloc(sizeof *search);
    if (!search) return NULL;
    *search = (sg_search){.units = units, .states = SG_ALLOCATE(unit_state, node_count)};
    search->sides[SG_BACKWARD].seen = SG_ALLOCATE(seen_unit, node_count);
    search->sides[SG_FORWARD].seen = SG_ALLOCATE(seen_unit, node_count);
    if (!search->states || !search->sides[SG_BACKWARD].seen || !search->sides[SG_FORWARD].seen) {
        sg_search_free(search);
        return NULL;
    }
    for (uint32_t node = 0; node < node_count; node++)
        search->states[node] = (unit_state){.seen_by = UNSEEN, .jump = {SG_NONE, SG_NONE}};
    return search;
}

void sg_search_free(sg_search *search) {
    if (!search) return;
    free(search->states);
    free(search->sides[SG_BACKWARD].seen);
    free(search->sides[SG_FORWARD].seen);
    free(search);
}

uint64_t sg_search_steps(const sg_search *search) { return search->steps; }

static uint64_t label_of(const sg_search *search, uint32_t unit) {
    return sg_order_label(&search->units->order, unit);
}

static void enqueue(sg_search *search, search_side *side, uint32_t unit) {
    search->states[unit].next_in_queue = SG_NONE;
    if (side->first == SG_NONE)
        side->first = unit;
    else
        search->states[side->last].next_in_queue = unit;
    side->last = unit;
}

static void start_side(sg_search *search, sg_direction direction, uint32_t unit) {
    search_side *side = &search->sides[direction];
    *side = (search_side){.start = unit, .first = SG_NONE, .seen = side->seen};
    search->states[unit].member = search->units->nodes[unit].newest;
    search->states[unit].position = 0;
    enqueue(search, side, unit);
}

static void see(sg_search *search, sg_direction direction, uint32_t from, uint32_t unit) {
    search_side *side = &search->sides[direction];
    unit_state *state = &search->states[unit];
    state->seen_by = (uint8_t)direction;
    state->reached_from = from;
    state->member = search->units->nodes[unit].newest;
    state->position = state->jump[direction] == SG_NONE ? 0 : AT_JUMP;
    side->seen[side->seen_count++] = (seen_unit){label_of(search, unit), unit};
    enqueue(search, side, unit);
}

/* Gives the far end of the unit's next edge, or SG_NONE for a member without edges. It never
 * loops, or one large unit could keep the other side waiting. Members are listed newest first. */
static uint32_t follow_edge(sg_search *search, sg_direction direction, uint32_t unit) {
    search->steps++;
    unit_state *state = &search->states[unit];
    if (state->position == AT_JUMP) {
        state->position = 0;
        return state->jump[direction];
    }
    const sg_lists *neighbours = &search->units->neighbours[direction];
    sg_span edges = sg_lists_span(neighbours, state->member);
    uint32_t index = state->position++;
    if (unit == search->neighbour) {
        index = search->hints->cursor;
        search->hints->cursor = index + 1 < edges.count ? index + 1 : 0;
    }
    if (state->position >= edges.count) {
        state->member = search->units->nodes[state->member].older;
        state->position = 0;
    }
    return index < edges.count ? neighbours->ids.items[edges.first + index] : SG_NONE;
}

/* Gives `blocker` as a jump to `unit` and to the units by which its side reached that. */
static void leave_jumps(sg_search *search, sg_direction direction, uint32_t unit,
                        uint32_t blocker) {
    for (; unit != search->sides[direction].start; unit = search->states[unit].reached_from) {
        search->steps++;
        search->states[unit].jump[direction] = blocker;
    }
}

/* Takes one step on a side whose queue is not empty. Gives the blocker if it finds one. */
static uint32_t step(sg_search *search, sg_direction direction) {
    search_side *side = &search->sides[direction];
    sg_direction opposite = direction == SG_FORWARD ? SG_BACKWARD : SG_FORWARD;
    uint32_t unit = side->first;
    side->first = search->states[unit].next_in_queue;
    uint32_t node = follow_edge(search, direction, unit);
    /* No path that blocks the neighbour can touch a member that it was clear of before. */
    uint32_t end = unit == search->region ? search->hints->cleared : SG_NONE;
    if (search->states[unit].member != end) enqueue(search, side, unit);
    if (node == SG_NONE) return SG_NONE;

    uint32_t far = sg_unit_of(search->units, node);
    if (far == search->sides[opposite].start) {
        if (unit == side->start) return SG_NONE; /* A direct edge. */
        leave_jumps(search, direction, search->states[unit].reached_from, unit);
        return unit;
    }
    uint64_t label = label_of(search, far);
    if (label <= label_of(search, search->sides[SG_FORWARD].start) ||
        label >= label_of(search, search->sides[SG_BACKWARD].start))
        return SG_NONE;
    if (search->states[far].seen_by == opposite) {
        leave_jumps(search, direction, unit, far);
        leave_jumps(search, opposite, search->states[far].reached_from, far);
        return far;
    }
    if (search->states[far].seen_by == UNSEEN) see(search, direction, unit, far);
    return SG_NONE;
}

/* The earliest unit in the forward queue, or else the backward side's start. */
static uint32_t forward_frontier(sg_search *search) {
    uint32_t earliest = search->sides[SG_BACKWARD].start;
    for (uint32_t unit = search->sides[SG_FORWARD].first; unit != SG_NONE;
         unit = search->states[unit].next_in_queue) {
        search->steps++;
        if (label_of(search, unit) < label_of(search, earliest)) earliest = unit;
    }
    return earliest;
}

/* Once the sides have passed each other, they cannot meet. */
static bool sides_have_passed(sg_search *search) {
    uint64_t frontier = label_of(search, forward_frontier(search));
    for (uint32_t unit = search->sides[SG_BACKWARD].first; unit != SG_NONE;
         unit = search->states[unit].next_in_queue) {
        search->steps++;
        if (label_of(search, unit) >= frontier) return false;
    }
    return true;
}

static uint32_t find_blocker(sg_search *search) {
    uint64_t early_stop = FIRST_EARLY_STOP;
    for (uint64_t turn = 1;; turn++) {
        uint32_t blocker = step(search, SG_FORWARD);
        if (blocker != SG_NONE || search->sides[SG_FORWARD].first == SG_NONE) return blocker;
        blocker = step(search, SG_BACKWARD);
        if (blocker != SG_NONE || search->sides[SG_BACKWARD].first == SG_NONE) return blocker;
        if (turn < early_stop) continue;
        if (sides_have_passed(search)) return SG_NONE;
        early_stop *= 2;
    }
}

static void forget_seen(sg_search *search) {
    for (search_side *side = search->sides; side < search->sides + 2; side++)
        for (uint32_t i = 0; i < side->seen_count; i++)
            search->states[side->seen[i].unit].seen_by = UNSEEN;
}

static int compare_labels(const void *left, const void *right) {
    uint64_t a = ((const seen_unit *)left)->label, b = ((const seen_unit *)right)->label;
    return (a > b) - (a < b);
}

/* Leaves in `seen`, in order, only the units whose label is at least `low` and below `high`. */
static void keep_between(search_side *side, uint64_t low, uint64_t high) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < side->seen_count; i++)
        if (side->seen[i].label >= low && side->seen[i].label < high)
            side->seen[count++] = side->seen[i];
    side->seen_count = count;
    if (count > 1) qsort(side->seen, count, sizeof *side->seen, compare_labels);
}

/* Units that are moved to one place, one after another. */
typedef struct {
    sg_order *order;
    uint32_t anchor, last, count;
} moving_row;

static void move_to_row(moving_row *row, uint32_t unit) {
    if (unit == row->anchor) {
        row->anchor = row->order->entries[unit].previous;
        if (!row->count) row->last = row->anchor;
    }
    sg_order_remove(row->order, unit);
    sg_order_link(row->order, row->last, unit);
    row->last = unit;
    row->count++;
}

/* After a search that found no blocker, this makes the two starts adjacent. They move to just
 * before the forward frontier, along with the seen units that are on the wrong side of it. */
static void reorder(sg_search *search) {
    search_side *forward = &search->sides[SG_FORWARD], *backward = &search->sides[SG_BACKWARD];
    uint32_t frontier = forward_frontier(search);
    keep_between(backward, label_of(search, frontier), UINT64_MAX);
    keep_between(forward, 0, label_of(search, frontier));

    sg_order *order = &search->units->order;
    uint32_t anchor = order->entries[frontier].previous;
    moving_row row = {order, anchor, anchor, 0};
    for (uint32_t i = 0; i < backward->seen_count; i++) move_to_row(&row, backward->seen[i].unit);
    move_to_row(&row, forward->start);
    move_to_row(&row, backward->start);
    for (uint32_t i = 0; i < forward->seen_count; i++) move_to_row(&row, forward->seen[i].unit);
    search->steps += sg_order_relabel(order, row.anchor, row.count);
}

static bool are_adjacent(const sg_search *search, uint32_t region, uint32_t neighbour) {
    const sg_order_entry *entry = &search->units->order.entries[region];
    return entry->next == neighbour || entry->previous == neighbour;
}

bool sg_search_is_clear(sg_search *search, uint32_t region, uint32_t neighbour, sg_hints *hints) {
    search->steps++;
    uint32_t newest = search->units->nodes[region].newest;
    if (hints->blocker != SG_NONE && sg_unit_of(search->units, hints->blocker) != region)
        return false;
    hints->blocker = SG_NONE;
    if (hints->cleared != newest && !are_adjacent(search, region, neighbour)) {
        search->region = region;
        search->neighbour = neighbour;
        search->hints = hints;
        bool region_first = label_of(search, region) < label_of(search, neighbour);
        start_side(search, SG_FORWARD, region_first ? region : neighbour);
        start_side(search, SG_BACKWARD, region_first ? neighbour : region);
        hints->blocker = find_blocker(search);
        forget_seen(search);
        if (hints->blocker != SG_NONE) return false;
        /* Whether or not the neighbour joins, this makes the next search near here short. But a
         * search that left members out has not seen all the units that would have to move. */
        if (hints->cleared == SG_NONE) reorder(search);
    }
    hints->cleared = newest;
    return true;
}

void sg_search_bring_together(sg_search *search, uint32_t region, uint32_t neighbour) {
    sg_hints hints = SG_NO_HINTS;
    sg_search_is_clear(search, region, neighbour, &hints);
}
