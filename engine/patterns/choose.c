/* Chooses matches that do not overlap. Each pattern has one *candidate* at each root where it
 * matches: its largest match there. Candidates are taken from the largest down; of equals, that of
 * the earlier pattern and then of the earlier root. One that meets a taken node is looked for again
 * among the free ones. Most are parts of larger ones, so tests and guards are asked only in a
 * candidate's turn; until then its size is an upper bound. Start at the end. */
#include "patterns/matcher.h"

/* Each round may only bring up the next of many candidates that share a node and make a cycle. */
enum { MOST_ROUNDS = 32 };

typedef struct {
    sg_match_record first;             /* What it is while no node is taken. */
    sg_match_record latest;            /* It has no nodes once it is taken, or nothing is left. */
    bool is_first_guarded, is_guarded; /* Whether each of those has passed its tests and guard. */
} candidate;

typedef struct {
    sg_matcher matcher;
    /* Its records are the matches that are taken, in the order of their taking. */
    sg_matches found;
    sg_ids candidate_of; /* For each of those. */
    SG_ARRAY(candidate) candidates;
    uint32_t *owners; /* For each node, the taken match that has it. */
    sg_match_record best;
    uint32_t most_nodes;
} chooser;

static void keep_if_larger(sg_matcher *m) {
    chooser *c = m->user;
    if (m->members.count <= c->best.nodes.count || m->members.count > c->most_nodes) return;
    sg_match_record way;
    sg_flaw flaw;
    if (!sg_keep_way(m, &c->found, &way)) return;
    if (sg_way_is_match(m, sg_match_of(&c->found, way), &flaw)) {
        c->best = way;
        m->is_over |= way.nodes.count == c->most_nodes;
    } else {
        c->found.nodes.count = way.nodes.first;
        c->found.captured.count = way.first_captured;
    }
}

/* The record has no nodes if there is no match. */
static sg_match_record find_largest(chooser *c, uint32_t pattern, uint32_t root,
                                    uint32_t most_nodes) {
    sg_matcher *m = &c->matcher;
    c->best = (sg_match_record){.pattern = pattern, .root = root};
    c->most_nodes = most_nodes;
    if (m->status != SG_OK) return c->best;
    sg_attempt(m, pattern, root);
    if (m->steps > m->most_steps && m->skips_callbacks) {
        c->best.nodes.count = most_nodes; /* Its tests may cut the search short. */
    } else if (m->steps > m->most_steps && m->status == SG_OK) {
        sg_text name = sg_node_name_text(m->graph, sg_value_node(m->graph, root));
        m->status = SG_FAIL(m->err, SG_ERR_INVALID,
                            "the pattern takes over %d steps at node '%.*s'; give it shorter sums "
                            "and products, or fewer alternatives",
                            SG_MOST_MATCH_STEPS, SG_SHOWN(name));
    }
    return c->best;
}

static bool has_callbacks(const sg_pattern *pattern) {
    for (uint32_t term = 0; term < pattern->term_count; term++)
        if (pattern->terms[term].has_test) return true;
    return pattern->has_guard;
}

static sg_status list_candidates(chooser *c, uint32_t pattern) {
    sg_matcher *m = &c->matcher;
    uint32_t most_nodes = m->query->patterns[pattern].most_nodes;
    bool is_guarded = !has_callbacks(&m->query->patterns[pattern]);
    if (!m->patterns[pattern].terms[m->query->patterns[pattern].term_count - 1].is_possible)
        return SG_OK;
    m->skips_callbacks = !is_guarded;
    for (uint32_t node = 0; m->status == SG_OK && node < m->graph->nodes.count; node++) {
        if (!sg_matcher_may_end_at(m, pattern, node)) continue;
        sg_span outputs = sg_graph_node(m->graph, node)->outputs;
        for (uint32_t root = outputs.first; root < outputs.first + outputs.count; root++) {
            if (sg_value_is_absent(m->graph, root)) continue;
            sg_match_record best = find_largest(c, pattern, root, most_nodes);
            if (best.nodes.count &&
                !SG_PUSH(c->candidates, ((candidate){best, best, is_guarded, is_guarded})))
                return SG_OUT_OF_MEMORY(m->err);
        }
    }
    return m->status;
}

static bool is_free(const chooser *c, sg_span nodes) {
    for (uint32_t i = 0; i < nodes.count; i++)
        if (c->owners[c->found.nodes.items[nodes.first + i]] != SG_NONE) return false;
    return true;
}

static void set_owner(chooser *c, sg_span nodes, uint32_t owner) {
    for (uint32_t i = 0; i < nodes.count; i++)
        c->owners[c->found.nodes.items[nodes.first + i]] = owner;
}

/* Takes the candidate, unless it now has fewer than `size` nodes. */
static sg_status offer(chooser *c, uint32_t index, uint32_t size) {
    candidate *offered = &c->candidates.items[index];
    sg_match_record *latest = &offered->latest;
    if (!offered->is_guarded || !is_free(c, latest->nodes))
        *latest = find_largest(c, latest->pattern, latest->root, size);
    offered->is_guarded = true;
    if (latest->nodes.count < size) return c->matcher.status;
    set_owner(c, latest->nodes, c->found.records.count);
    if (!SG_PUSH(c->found.records, *latest) || !SG_PUSH(c->candidate_of, index))
        return SG_OUT_OF_MEMORY(c->matcher.err);
    latest->nodes.count = 0;
    return c->matcher.status;
}

static sg_status take_largest_first(chooser *c) {
    for (uint32_t size = SG_NONE, next; size; size = next) {
        next = 0;
        for (uint32_t i = 0; i < c->candidates.count; i++) {
            const sg_span *nodes = &c->candidates.items[i].latest.nodes;
            if (nodes->count == size) SG_TRY(offer(c, i, size));
            if (nodes->count > next) next = nodes->count;
        }
    }
    return SG_OK;
}

/* Frees every node, and leaves the marked matches' candidates only what is smaller. */
static sg_status start_again(chooser *c, const bool *is_marked) {
    const sg_match_record *taken = c->found.records.items;
    for (uint32_t i = 0; i < c->found.records.count; i++) set_owner(c, taken[i].nodes, SG_NONE);
    for (uint32_t i = 0; i < c->found.records.count; i++)
        if (is_marked[i])
            c->candidates.items[c->candidate_of.items[i]].first =
                find_largest(c, taken[i].pattern, taken[i].root, taken[i].nodes.count - 1);
    for (uint32_t i = 0; i < c->candidates.count; i++) {
        candidate *each = &c->candidates.items[i];
        each->latest = each->first;
        each->is_guarded = each->is_first_guarded;
    }
    c->found.records.count = c->candidate_of.count = 0;
    return c->matcher.status;
}

static void give_up_waiting_candidates(chooser *c) {
    for (uint32_t i = 0; i < c->candidates.count; i++) c->candidates.items[i].first.nodes.count = 0;
    for (uint32_t i = 0; i < c->found.records.count; i++) {
        candidate *each = &c->candidates.items[c->candidate_of.items[i]];
        each->first = c->found.records.items[i];
        each->is_first_guarded = true;
    }
}

static sg_status undo_if_cyclic(chooser *c, bool *is_cyclic) {
    bool *is_marked = SG_ALLOCATE(bool, c->found.records.count);
    sg_status status = SG_OK;
    if (!is_marked || !sg_mark_cycles(c->matcher.query, &c->found, c->owners, is_marked))
        status = SG_OUT_OF_MEMORY(c->matcher.err);
    *is_cyclic = status == SG_OK && memchr(is_marked, true, c->found.records.count);
    if (*is_cyclic) status = start_again(c, is_marked);
    free(is_marked);
    return status;
}

/* An edit may move a node's values, so their ids do not tell the order of the nodes. */
static sg_status sort_by_roots(chooser *c) {
    const sg_graph *graph = c->matcher.graph;
    uint32_t count = c->found.records.count, sorted = 0;
    if (!count) return SG_OK;
    sg_match_record *records = SG_ALLOCATE(sg_match_record, count);
    if (!records) return SG_OUT_OF_MEMORY(c->matcher.err);
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        if (c->owners[node] == SG_NONE) continue;
        sg_match_record record = c->found.records.items[c->owners[node]];
        if (sg_value_node(graph, record.root) == node) records[sorted++] = record;
    }
    memcpy(c->found.records.items, records, count * sizeof *records);
    free(records);
    return SG_OK;
}

static sg_status choose(chooser *c) {
    sg_matcher *m = &c->matcher;
    m->on_complete = keep_if_larger;
    m->user = c;
    for (uint32_t pattern = 0; pattern < m->query->pattern_count; pattern++)
        SG_TRY(list_candidates(c, pattern));
    m->skips_callbacks = false;
    if (!c->candidates.count) return SG_OK;
    m->owners = c->owners = sg_ids_new(m->graph->nodes.count);
    if (!c->owners) return SG_OUT_OF_MEMORY(m->err);
    bool is_cyclic = true;
    for (uint32_t round = 1; is_cyclic; round++) {
        SG_TRY(take_largest_first(c));
        if (round == MOST_ROUNDS) give_up_waiting_candidates(c);
        SG_TRY(undo_if_cyclic(c, &is_cyclic));
    }
    return sort_by_roots(c);
}

sg_status sg_find_matches(const sg_query *query, sg_matches *out, uint32_t *culprit,
                          sg_error *err) {
    chooser c = {0};
    sg_status status = sg_matcher_init(&c.matcher, query, err);
    if (status == SG_OK) status = choose(&c);
    *out = c.found;
    *culprit = c.matcher.pattern;
    sg_matcher_release(&c.matcher);
    free(c.candidate_of.items);
    free(c.candidates.items);
    free(c.owners);
    return status;
}
