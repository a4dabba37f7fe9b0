/* Grows regions, for selectors and supported_ops alike. Each free atom that the strategy takes as a
 * seed starts a region, which takes in neighbours along the edges of its members. A neighbour is
 * offered only when it can join without making a cycle or passing a bound, so a yes is final and
 * nothing is undone. Start reading at `attempt`. */
#include "grouping/grouping.h"
#include "grouping/search.h"

/* What the attempt in hand knows about a neighbouring atom. */
typedef struct {
    uint32_t attempt; /* The other fields are stale unless this is the present one. */
    uint32_t first_waiting, last_waiting;
    sg_hints hints;
    bool is_too_large;
} candidate;

/* An edge between two nodes that will be offered when its neighbour is clear. */
typedef struct {
    uint32_t member, neighbour, next;
} waiting_edge;

typedef struct {
    sg_grouping *grouping;
    sg_plan *plan;
    const sg_atoms *atoms;
    const sg_selector *selector; /* NULL for supported_ops, which takes all that it is offered. */
    void *user;
    sg_error *err;
    sg_units units;
    sg_search *search;
    candidate *candidates;

    uint32_t attempt, region;
    sg_node_id id;  /* That of the first member that has one. */
    sg_ids members; /* Atoms, in the order they joined... */
    sg_ids nodes;   /* ...and their nodes. */
    SG_ARRAY(waiting_edge) waiting;
    SG_ARRAY(bool) kept;
} growth;

static bool is_free(const sg_verdict *verdict) {
    return verdict->is_open && verdict->region == SG_NONE;
}

static bool ids_agree(const growth *g, uint32_t atom) {
    sg_node_id id = sg_atom_id(g->grouping, atom);
    return !g->id.is_set || !id.is_set || id.value == g->id.value;
}

static sg_status add_member(growth *g, uint32_t atom) {
    if (!g->id.is_set) g->id = sg_atom_id(g->grouping, atom);
    sg_atom_set_region(g->atoms, atom, g->region);
    SG_FOR_EACH_NODE(node, g->atoms, atom)
        if (!SG_PUSH(g->nodes, node)) return SG_OUT_OF_MEMORY(g->err);
    if (!SG_PUSH(g->members, atom)) return SG_OUT_OF_MEMORY(g->err);
    return sg_totals_add(&g->grouping->totals, atom);
}

/* A node may be left out several times. The report tells of the time it got furthest: dropped by
 * the filter, or else refused as a neighbour, or else blocked, or else refused as a seed. */
static sg_status note_refusal(growth *g, uint32_t node, bool as_neighbour, sg_text words) {
    sg_verdict *verdict = &g->plan->verdicts[node];
    if (verdict->reason == SG_REASON_FILTERED || verdict->reason == SG_REASON_KEPT_TOGETHER)
        return SG_OK;
    if (as_neighbour) {
        verdict->was_offered = true;
        verdict->reason = SG_REASON_NOT_SELECTED;
    }
    if (!words.bytes || (!as_neighbour && verdict->detail != SG_NONE)) return SG_OK;
    return sg_plan_refuse(g->plan, node, (sg_reason)verdict->reason, words, g->err);
}

static void note_blocked_neighbours(growth *g) {
    if (g->selector && g->selector->wants_no_blocked) return;
    for (uint32_t i = 0; i < g->waiting.count; i++) {
        waiting_edge edge = g->waiting.items[i];
        sg_verdict *verdict = &g->plan->verdicts[edge.neighbour];
        if (g->candidates[sg_atom_of(g->atoms, edge.neighbour)].first_waiting != i ||
            verdict->was_offered || verdict->reason != SG_REASON_NOT_SELECTED)
            continue;
        verdict->reason = SG_REASON_CYCLE;
        verdict->blocked_at = edge.member;
    }
}

static bool add_waiting(growth *g, candidate *c, uint32_t member, uint32_t neighbour) {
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
static sg_status offer_edges(growth *g, sg_offer *offer, uint32_t index, bool *yes) {
    for (*yes = false; index != SG_NONE && !*yes; index = g->waiting.items[index].next) {
        waiting_edge edge = g->waiting.items[index];
        sg_answer answer = {0};
        SG_TRY(offer(g->user, edge.member, edge.neighbour, &answer, g->err));
        *yes = answer.yes;
        if (!*yes) SG_TRY(note_refusal(g, edge.neighbour, true, answer.reason));
    }
    return SG_OK;
}

/* A blocked neighbour needs no retry: if it becomes clear, a new member's edge leads to it. */
static sg_status follow_edge(growth *g, sg_offer *offer, uint32_t member, uint32_t neighbour) {
    uint32_t atom = sg_atom_of(g->atoms, neighbour);
    if (!is_free(&g->plan->verdicts[neighbour]) || !ids_agree(g, atom)) return SG_OK;
    candidate *c = &g->candidates[atom];
    if (c->attempt != g->attempt)
        *c = (candidate){g->attempt, SG_NONE, SG_NONE, SG_NO_HINTS, false};
    if (c->is_too_large) return SG_OK;
    if (offer && !add_waiting(g, c, member, neighbour)) return SG_OUT_OF_MEMORY(g->err);
    if (!sg_search_is_clear(g->search, g->region, atom, &c->hints)) return SG_OK;

    uint32_t first_waiting = c->first_waiting;
    c->first_waiting = SG_NONE;
    const char *excess;
    SG_TRY(sg_totals_try(&g->grouping->totals, atom, &excess));
    c->is_too_large = excess != NULL;
    bool yes = !excess;
    if (yes && offer) SG_TRY(offer_edges(g, offer, first_waiting, &yes));
    if (!yes) return SG_OK;
    sg_search_bring_together(g->search, g->region, atom);
    sg_units_join(&g->units, g->region, atom);
    return add_member(g, atom);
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

/* Splits the region, in which the nodes that the filter dropped are free already. */
static sg_status drop_atoms(growth *g) {
    uint32_t *members = g->members.items;
    bool *kept = g->kept.items;
    sg_ids_sort(members, g->members.count);
    for (uint32_t i = 0; i < g->members.count; i++) {
        kept[i] = true;
        SG_FOR_EACH_NODE(node, g->atoms, members[i])
            kept[i] = kept[i] && g->plan->verdicts[node].region != SG_NONE;
        SG_FOR_EACH_NODE(node, g->atoms, members[i])
            if (!kept[i] && g->plan->verdicts[node].region != SG_NONE)
                SG_TRY(sg_plan_refuse(g->plan, node, SG_REASON_KEPT_TOGETHER,
                                      sg_text_of("the filter dropped a node of its group"),
                                      g->err));
    }
    if (!sg_units_split(&g->units, members, kept, g->members.count))
        return SG_OUT_OF_MEMORY(g->err);
    for (uint32_t i = 0; i < g->members.count; i++)
        sg_atom_set_region(g->atoms, members[i],
                           kept[i] ? sg_unit_of(&g->units, members[i]) : SG_NONE);
    return SG_OK;
}

static sg_status filter(growth *g, bool *dropped_any) {
    uint32_t *nodes = g->nodes.items, count = g->nodes.count;
    if (!SG_RESERVE(g->kept, count)) return SG_OUT_OF_MEMORY(g->err);
    bool *kept = g->kept.items;
    memset(kept, 0, count * sizeof *kept);
    sg_ids_sort(nodes, count);
    sg_answer answer = {0};
    SG_TRY(g->selector->filter(g->user, nodes, count, kept, &answer, g->err));
    for (uint32_t i = 0; i < count; i++) {
        if (kept[i]) continue;
        *dropped_any = true;
        g->plan->verdicts[nodes[i]].region = SG_NONE;
        /* A filter that is asked node by node has recorded its reasons itself. */
        if (answer.reason.bytes || g->plan->verdicts[nodes[i]].reason != SG_REASON_FILTERED)
            SG_TRY(sg_plan_refuse(g->plan, nodes[i], SG_REASON_FILTERED, answer.reason, g->err));
    }
    return *dropped_any ? drop_atoms(g) : SG_OK;
}

/* A yes for any node of an atom takes it all. */
static sg_status select_seed(growth *g, uint32_t seed, bool *yes) {
    *yes = !g->selector;
    for (uint32_t i = 0, node; !*yes && (node = sg_atom_node(g->atoms, seed, i)) != SG_NONE; i++) {
        sg_answer answer = {0};
        SG_TRY(g->selector->select(g->user, node, &answer, g->err));
        *yes = answer.yes;
        if (!*yes) SG_TRY(note_refusal(g, node, false, answer.reason));
    }
    return SG_OK;
}

static sg_status grow_from(growth *g, uint32_t seed) {
    g->attempt++;
    g->region = seed;
    g->id = (sg_node_id){0};
    g->members.count = g->nodes.count = g->waiting.count = 0;
    SG_TRY(add_member(g, seed));
    for (uint32_t i = 0; i < g->nodes.count; i++) {
        SG_TRY(follow_edges(g, g->nodes.items[i], SG_BACKWARD));
        SG_TRY(follow_edges(g, g->nodes.items[i], SG_FORWARD));
    }
    bool dropped_any = false;
    if (g->selector && g->selector->filter) SG_TRY(filter(g, &dropped_any));
    /* What blocked a neighbour of the whole may not block it from the part that is left. */
    if (!dropped_any) note_blocked_neighbours(g);
    return SG_OK;
}

static sg_status attempt(growth *g, uint32_t seed) {
    bool yes;
    SG_TRY(select_seed(g, seed, &yes));
    if (!yes) return SG_OK;
    const char *excess;
    sg_totals_clear(&g->grouping->totals);
    SG_TRY(sg_totals_try(&g->grouping->totals, seed, &excess));
    SG_TRY(excess ? sg_atom_refuse(g->atoms, seed, SG_REASON_TOO_LARGE, excess, g->err)
                  : grow_from(g, seed));
    return g->selector && g->selector->reset ? g->selector->reset(g->user, g->err) : SG_OK;
}

static bool has_cycle_to_explain(const sg_plan *plan) {
    for (uint32_t node = 0; node < plan->graph->nodes.count; node++)
        if (plan->verdicts[node].region == SG_NONE &&
            plan->verdicts[node].reason == SG_REASON_CYCLE)
            return true;
    return false;
}

static bool keep_ranks(const growth *g) {
    const sg_order *order = &g->units.order;
    uint32_t *ranks = g->plan->ranks = sg_ids_new(g->plan->graph->nodes.count), rank = 0;
    for (uint32_t unit = order->entries[order->head].next; ranks && unit != order->tail;
         unit = order->entries[unit].next, rank++)
        for (uint32_t atom = g->units.nodes[unit].newest; atom != SG_NONE;
             atom = g->units.nodes[atom].older)
            SG_FOR_EACH_NODE(node, g->atoms, atom) ranks[node] = rank;
    return ranks != NULL;
}

static sg_status grow(growth *g) {
    uint32_t count = g->atoms->count;
    g->candidates = SG_ALLOCATE(candidate, count);
    g->search = sg_search_new(&g->units, count);
    if (!g->candidates || !g->search || !sg_units_init(&g->units, g->atoms->neighbours, count))
        return SG_OUT_OF_MEMORY(g->err);
    for (uint32_t atom = 0; atom < count; atom++)
        if (is_free(sg_atom_verdict(g->atoms, atom))) SG_TRY(attempt(g, atom));
    g->plan->common->search_steps += sg_search_steps(g->search);
    return !has_cycle_to_explain(g->plan) || keep_ranks(g) ? SG_OK : SG_OUT_OF_MEMORY(g->err);
}

sg_status sg_grow(sg_grouping *grouping) {
    growth g = {.grouping = grouping,
                .plan = grouping->plan,
                .atoms = &grouping->atoms,
                .selector = grouping->strategy->selector,
                .user = grouping->strategy->user,
                .err = grouping->err};
    sg_status status = grow(&g);
    sg_units_release(&g.units);
    sg_search_free(g.search);
    free(g.candidates);
    free(g.members.items);
    free(g.nodes.items);
    free(g.waiting.items);
    free(g.kept.items);
    return status;
}
