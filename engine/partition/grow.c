/* Grows regions, for selectors and supported_ops alike. Each free node that the strategy takes as a
 * seed starts a region, which takes in neighbours along the edges of its members. A neighbour is
 * offered only when it can join without making a cycle, so a yes is final and nothing is undone.
 * Start reading at `attempt`. */
#include "partition/search.h"

/* What the attempt in hand knows about a neighbour. */
typedef struct {
    uint32_t attempt; /* The other fields are stale unless this is the present one. */
    uint32_t first_waiting, last_waiting;
    sg_hints hints;
} candidate;

/* An edge that will be offered when its neighbour is clear. */
typedef struct {
    uint32_t member, neighbour, next;
} waiting_edge;

typedef struct {
    sg_plan *plan;
    const sg_selector *selector; /* NULL for supported_ops, which takes all that it is offered. */
    void *user;
    const sg_node_id *ids;
    sg_error *err;
    sg_units units;
    sg_search *search;
    candidate *candidates;

    uint32_t attempt, region;
    sg_node_id id;  /* That of the first member that has one. */
    sg_ids members; /* In the order they joined. */
    SG_ARRAY(waiting_edge) waiting;
    SG_ARRAY(bool) kept;
} growth;

static bool can_join(const growth *g, uint32_t node) {
    const sg_verdict *verdict = &g->plan->verdicts[node];
    return verdict->region == SG_NONE && verdict->reason >= SG_REASON_NOT_SELECTED;
}

static bool ids_agree(const growth *g, uint32_t node) {
    return !g->id.is_set || !g->ids[node].is_set || g->ids[node].value == g->id.value;
}

static sg_status add_member(growth *g, uint32_t node) {
    if (g->ids && !g->id.is_set) g->id = g->ids[node];
    g->plan->verdicts[node].region = g->region;
    return SG_PUSH(g->members, node) ? SG_OK : SG_OUT_OF_MEMORY(g->err);
}

/* A node may be left out several times. The report tells of the time it got furthest: dropped by
 * the filter, or else refused as a neighbour, or else blocked, or else refused as a seed. */
static sg_status note_refusal(growth *g, uint32_t node, bool as_neighbour, sg_text words) {
    sg_verdict *verdict = &g->plan->verdicts[node];
    if (verdict->reason == SG_REASON_FILTERED) return SG_OK;
    if (as_neighbour) {
        verdict->was_offered = true;
        verdict->reason = SG_REASON_NOT_SELECTED;
    }
    if (!words.bytes || (!as_neighbour && verdict->detail != SG_NONE)) return SG_OK;
    return sg_plan_refuse(g->plan, node, (sg_reason)verdict->reason, words, g->err);
}

static void note_blocked_neighbours(growth *g) {
    for (uint32_t i = 0; i < g->waiting.count; i++) {
        waiting_edge edge = g->waiting.items[i];
        sg_verdict *verdict = &g->plan->verdicts[edge.neighbour];
        if (g->candidates[edge.neighbour].first_waiting != i || verdict->was_offered ||
            verdict->reason != SG_REASON_NOT_SELECTED)
            continue;
        verdict->reason = SG_REASON_CYCLE;
        verdict->blocked_at = edge.member;
    }
}

static bool add_waiting(growth *g, uint32_t member, uint32_t neighbour) {
    candidate *c = &g->candidates[neighbour];
    uint32_t index = g->waiting.count;
    if (!SG_PUSH(g->waiting, ((waiting_edge){member, neighbour, SG_NONE}))) return false;
    if (c->first_waiting == SG_NONE)
        c->first_waiting = index;
    else
        g->waiting.items[c->last_waiting].next = index;
    c->last_waiting = index;
    return true;
}

/* All the waiting edges have one direction, or the neighbour would lie on a cycle. */
static sg_status offer_waiting(growth *g, sg_offer *offer, uint32_t neighbour, bool *yes) {
    uint32_t index = g->candidates[neighbour].first_waiting;
    g->candidates[neighbour].first_waiting = SG_NONE;
    for (*yes = false; index != SG_NONE && !*yes; index = g->waiting.items[index].next) {
        sg_answer answer = {0};
        SG_TRY(offer(g->user, g->waiting.items[index].member, neighbour, &answer, g->err));
        *yes = answer.yes;
        if (!*yes) SG_TRY(note_refusal(g, neighbour, true, answer.reason));
    }
    return SG_OK;
}

/* A blocked neighbour needs no retry: if it becomes clear, a new member's edge leads to it. */
static sg_status follow_edge(growth *g, sg_offer *offer, uint32_t member, uint32_t neighbour) {
    if (!can_join(g, neighbour) || !ids_agree(g, neighbour)) return SG_OK;
    candidate *c = &g->candidates[neighbour];
    if (c->attempt != g->attempt) *c = (candidate){g->attempt, SG_NONE, SG_NONE, SG_NO_HINTS};
    if (offer && !add_waiting(g, member, neighbour)) return SG_OUT_OF_MEMORY(g->err);
    if (!sg_search_is_clear(g->search, g->region, neighbour, &c->hints)) return SG_OK;
    bool yes = true;
    if (offer) SG_TRY(offer_waiting(g, offer, neighbour, &yes));
    if (!yes) return SG_OK;
    sg_search_bring_together(g->search, g->region, neighbour);
    sg_units_join(&g->units, g->region, neighbour);
    return add_member(g, neighbour);
}

static sg_status follow_edges(growth *g, uint32_t member, sg_direction direction) {
    sg_offer *offer = NULL;
    if (g->selector) {
        offer = direction == SG_BACKWARD ? g->selector->select_input : g->selector->select_output;
        if (!offer) return SG_OK;
    }
    const sg_lists *neighbours = &g->plan->neighbours[direction];
    sg_span edges = sg_lists_span(neighbours, member);
    for (uint32_t i = 0; i < edges.count; i++)
        SG_TRY(follow_edge(g, offer, member, neighbours->ids.items[edges.first + i]));
    return SG_OK;
}

static sg_status filter(growth *g, bool *dropped_any) {
    uint32_t *members = g->members.items, count = g->members.count;
    if (!SG_RESERVE(g->kept, count)) return SG_OUT_OF_MEMORY(g->err);
    bool *kept = g->kept.items;
    memset(kept, 0, count * sizeof *kept);
    sg_ids_sort(members, count);
    sg_answer answer = {0};
    SG_TRY(g->selector->filter(g->user, members, count, kept, &answer, g->err));
    for (uint32_t i = 0; i < count; i++) {
        if (kept[i]) continue;
        *dropped_any = true;
        SG_TRY(sg_plan_refuse(g->plan, members[i], SG_REASON_FILTERED, answer.reason, g->err));
    }
    if (!*dropped_any) return SG_OK;
    if (!sg_units_split(&g->units, members, kept, count)) return SG_OUT_OF_MEMORY(g->err);
    for (uint32_t i = 0; i < count; i++)
        g->plan->verdicts[members[i]].region =
            kept[i] ? sg_unit_of(&g->units, members[i]) : SG_NONE;
    return SG_OK;
}

static sg_status attempt(growth *g, uint32_t seed) {
    sg_answer answer = {.yes = !g->selector};
    if (g->selector) SG_TRY(g->selector->select(g->user, seed, &answer, g->err));
    if (!answer.yes) return note_refusal(g, seed, false, answer.reason);

    g->attempt++;
    g->region = seed;
    g->id = (sg_node_id){0};
    g->members.count = g->waiting.count = 0;
    SG_TRY(add_member(g, seed));
    for (uint32_t i = 0; i < g->members.count; i++) {
        SG_TRY(follow_edges(g, g->members.items[i], SG_BACKWARD));
        SG_TRY(follow_edges(g, g->members.items[i], SG_FORWARD));
    }
    if (!g->selector) return SG_OK;

    bool dropped_any = false;
    if (g->selector->filter) SG_TRY(filter(g, &dropped_any));
    /* What blocked a neighbour of the whole may not block it from the part that is left. */
    if (!dropped_any) note_blocked_neighbours(g);
    return g->selector->reset ? g->selector->reset(g->user, g->err) : SG_OK;
}

/* Variables never join a region, and no path between operators passes through one. */
static bool list_neighbours(sg_plan *plan) {
    const sg_graph *graph = plan->graph;
    sg_lists *inputs = &plan->neighbours[SG_BACKWARD];
    if (!SG_RESERVE(inputs->ends, graph->nodes.count) ||
        !SG_RESERVE(inputs->ids, graph->edges.count))
        return false;
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        uint32_t other;
        for (uint32_t i = 0; (other = sg_dependency_at(&plan->dependencies, node, i)) != SG_NONE;
             i++)
            if (other != SG_WALK_SKIP && !sg_node_is_variable(graph, other) &&
                !sg_lists_add(inputs, other))
                return false;
        if (!sg_lists_close(inputs)) return false;
    }
    return sg_lists_invert(inputs, graph->nodes.count, &plan->neighbours[SG_FORWARD]);
}

/* Until now, a region has gone by the id of its unit. */
static bool number_regions(sg_plan *plan) {
    uint32_t count = plan->graph->nodes.count, *numbers = sg_ids_new(count);
    sg_lists region_of = {0};
    bool ok = numbers && SG_RESERVE(region_of.ends, count);
    for (uint32_t node = 0; ok && node < count; node++) {
        uint32_t *region = &plan->verdicts[node].region;
        if (*region != SG_NONE) {
            if (numbers[*region] == SG_NONE) {
                numbers[*region] = plan->regions.count;
                ok = SG_PUSH(plan->regions, ((sg_region){.name = SG_NONE}));
            }
            *region = numbers[*region];
            ok = ok && sg_lists_add(&region_of, *region);
        }
        ok = ok && sg_lists_close(&region_of);
    }
    ok = ok && sg_lists_invert(&region_of, plan->regions.count, &plan->members);
    sg_lists_release(&region_of);
    free(numbers);
    return ok;
}

static bool has_cycle_to_explain(const sg_plan *plan) {
    for (uint32_t node = 0; node < plan->graph->nodes.count; node++)
        if (plan->verdicts[node].region == SG_NONE &&
            plan->verdicts[node].reason == SG_REASON_CYCLE)
            return true;
    return false;
}

static bool keep_ranks(sg_plan *plan, const sg_units *units) {
    const sg_order *order = &units->order;
    plan->ranks = sg_ids_new(plan->graph->nodes.count);
    if (!plan->ranks) return false;
    uint32_t rank = 0;
    for (uint32_t unit = order->entries[order->head].next; unit != order->tail;
         unit = order->entries[unit].next, rank++)
        for (uint32_t node = units->nodes[unit].newest; node != SG_NONE;
             node = units->nodes[node].older)
            plan->ranks[node] = rank;
    return true;
}

static sg_status grow(growth *g) {
    sg_plan *plan = g->plan;
    uint32_t count = plan->graph->nodes.count;
    g->candidates = SG_ALLOCATE(candidate, count);
    g->search = sg_search_new(&g->units, count);
    if (!g->candidates || !g->search || !list_neighbours(plan) ||
        !sg_units_init(&g->units, plan->neighbours, count))
        return SG_OUT_OF_MEMORY(g->err);
    for (uint32_t node = 0; node < count; node++)
        if (can_join(g, node)) SG_TRY(attempt(g, node));
    if (has_cycle_to_explain(plan))
        return keep_ranks(plan, &g->units) ? SG_OK : SG_OUT_OF_MEMORY(g->err);
    sg_lists_release(&plan->neighbours[SG_BACKWARD]);
    sg_lists_release(&plan->neighbours[SG_FORWARD]);
    return SG_OK;
}

sg_status sg_plan_grow(sg_plan *plan, const sg_strategy *strategy, const sg_node_id *ids,
                       sg_error *err) {
    growth g = {.plan = plan,
                .selector = strategy->selector,
                .user = strategy->user,
                .ids = ids,
                .err = err};
    sg_status status = grow(&g);
    sg_units_release(&g.units);
    sg_search_free(g.search);
    free(g.candidates);
    free(g.members.items);
    free(g.waiting.items);
    free(g.kept.items);
    SG_TRY(status);
    return number_regions(plan) ? SG_OK : SG_OUT_OF_MEMORY(err);
}
