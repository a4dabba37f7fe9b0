/* Finds the attempt that comes closest to a match around a node. It goes on past a few flaws, or a
 * wrong constant at the root would hide how well all the rest fits. */
#include "patterns/matcher.h"

/* An attempt's score. A flaw must cost what a node gains, or any stray neighbour would add. */
enum { NODE_GAIN = 2, NUMBER_GAIN = 1, DETAIL_COST = 2, FLAW_COST = 3, GROSS_COST = 4 };

typedef struct {
    uint32_t focus;
    int64_t best_score;
    sg_near_miss *best;
} finder;

static bool reaches_focus(const sg_matcher *m, uint32_t focus) {
    for (uint32_t i = 0; i < m->flaw_count; i++) {
        uint32_t value = m->flaws[i].operand.value;
        if (value != SG_NONE && sg_value_node(m->graph, value) == focus) return true;
    }
    return m->holds[focus];
}

/* A wrong number or attribute is a detail, and a weight in place of a formula is far off. */
static int cost_of(const sg_matcher *m, sg_flaw flaw) {
    if (flaw.kind == SG_FLAW_TEST) return DETAIL_COST;
    if (flaw.kind != SG_FLAW_KIND) return FLAW_COST;
    bool is_leaf =
        flaw.operand.value == SG_NONE ||
        !sg_graph_node(m->graph, sg_value_node(m->graph, flaw.operand.value))->inputs.count;
    if (m->query->patterns[m->pattern].terms[flaw.term].kind == SG_TERM_NUMBER)
        return is_leaf ? DETAIL_COST : GROSS_COST;
    return is_leaf ? GROSS_COST : FLAW_COST;
}

static int64_t score_of(const sg_matcher *m) {
    int64_t score = (int64_t)NODE_GAIN * m->members.count + (int64_t)NUMBER_GAIN * m->numbers;
    for (uint32_t i = 0; i < m->flaw_count; i++) score -= cost_of(m, m->flaws[i]);
    return score;
}

static void keep_if_closer(sg_matcher *m) {
    finder *f = m->user;
    sg_near_miss *best = f->best;
    int64_t score = score_of(m);
    /* Of equals, one that passes the last checks too is closer than one that does not. */
    bool may_be_closer =
        score > f->best_score || (score == f->best_score && !m->flaw_count && best->flaw_count);
    if (!may_be_closer || !m->members.count || !reaches_focus(m, f->focus)) return;
    sg_match_record way;
    best->attempt.records.count = best->attempt.nodes.count = best->attempt.captured.count = 0;
    if (!sg_keep_way(m, &best->attempt, &way)) return;
    if (!SG_PUSH(best->attempt.records, way)) sg_matcher_check(m, SG_OUT_OF_MEMORY(m->err));
    f->best_score = score;
    best->flaw_count = m->flaw_count;
    memcpy(best->flaws, m->flaws, sizeof m->flaws);
    if (!m->flaw_count && !sg_way_is_match(m, sg_match_of(&best->attempt, way), &best->flaws[0]))
        best->flaw_count = 1;
}

/* Lists the node, and those that follow it within so many edges, from the nearest. */
static bool list_followers(const sg_query *query, uint32_t node, uint32_t distance, sg_ids *nodes) {
    bool *is_listed = SG_ALLOCATE(bool, query->graph->nodes.count);
    bool ok = is_listed && SG_PUSH(*nodes, node);
    for (uint32_t at = 0; ok && distance--;) {
        for (uint32_t end = nodes->count; ok && at < end; at++) {
            sg_span outputs = sg_graph_node(query->graph, nodes->items[at])->outputs;
            for (uint32_t i = 0; ok && i < outputs.count; i++) {
                sg_readers readers = sg_readers_of(query->uses, outputs.first + i);
                for (uint32_t reader; ok && (reader = sg_next_reader(&readers)) != SG_NONE;) {
                    ok = is_listed[reader] || SG_PUSH(*nodes, reader);
                    is_listed[reader] = true;
                }
            }
        }
    }
    free(is_listed);
    return ok;
}

/* Fewer flaws come first, as the search with more of them may run out of steps. */
static void attempt_at(sg_matcher *m, uint32_t node) {
    if (!sg_matcher_may_end_at(m, 0, node)) return;
    sg_span outputs = sg_graph_node(m->graph, node)->outputs;
    for (uint32_t i = 0; i < outputs.count; i++)
        for (m->most_flaws = 0; m->most_flaws <= SG_MOST_FLAWS; m->most_flaws++)
            sg_attempt(m, 0, outputs.first + i);
}

sg_status sg_find_near_miss(const sg_query *query, uint32_t node, sg_near_miss *out,
                            sg_error *err) {
    sg_matcher m;
    sg_ids roots = {0};
    finder f = {node, INT64_MIN, out};
    sg_status status = sg_matcher_init(&m, query, err);
    m.on_complete = keep_if_closer;
    m.user = &f;
    if (status == SG_OK && !list_followers(query, node, query->patterns[0].most_nodes, &roots))
        status = SG_OUT_OF_MEMORY(err);
    for (uint32_t i = 0; status == SG_OK && i < roots.count; i++) {
        attempt_at(&m, roots.items[i]);
        status = m.status;
    }
    free(roots.items);
    sg_matcher_release(&m);
    return status;
}
