/* What the files of this folder share: the state of a search, and one attempt at one root. */
#ifndef SG_MATCHER_H
#define SG_MATCHER_H

#include "patterns/pattern.h"

typedef struct {
    sg_operand bound;
    uint32_t tested_node; /* The latest one, plus 1. The ways through a pattern meet it again. */
    bool has_passed;
    bool needs_node;  /* Only the first output of a node in `ops` can match it. */
    bool is_possible; /* The model has the operators that it takes. */
} sg_term_state;

/* What is known of a pattern in this graph. */
typedef struct {
    sg_term_state *terms;
    bool *ops; /* For each term and operator, whether that may give the term's value. */
} sg_pattern_state;

typedef struct {
    const sg_arithmetic *arithmetic; /* Or NULL. */
    const sg_op *record;             /* Or NULL. */
    bool is_commutative;
} sg_op_state;

typedef struct sg_matcher sg_matcher;

struct sg_matcher {
    const sg_query *query;
    const sg_graph *graph;
    sg_error *err;
    sg_status status; /* Once it is a failure, every attempt ends at once. */
    uint32_t op_count;
    sg_op_state *ops;
    sg_pattern_state *patterns;
    uint32_t *scalar_of; /* For each value, its place in `scalars` plus 1, once it was read. */
    SG_ARRAY(sg_scalar) scalars;

    /* Set these before an attempt. */
    const uint32_t *owners; /* Only nodes whose entry is SG_NONE may be used. Or NULL. */
    void (*on_complete)(sg_matcher *matcher); /* It is called for each way through the pattern. */
    void *user;
    uint32_t most_flaws, most_steps;

    /* The attempt in hand. */
    uint32_t pattern, root, steps;
    bool skips_callbacks; /* Every test and guard counts as passed. */
    bool is_over;
    sg_ids members;
    uint16_t *holds;  /* For each node, how many terms it is a member for. */
    uint32_t numbers; /* How many have matched. */
    sg_flaw flaws[SG_MOST_FLAWS];
    uint32_t flaw_count;
};

/* matcher.c */

/* Release it even if this fails. */
sg_status sg_matcher_init(sg_matcher *matcher, const sg_query *query, sg_error *err);
void sg_matcher_release(sg_matcher *matcher);

/* Records a failure, and gives whether there has been none. */
bool sg_matcher_check(sg_matcher *matcher, sg_status status);

/* These ask the query's callbacks, unless the answer is known. */
bool sg_matcher_is_number(sg_matcher *matcher, sg_operand operand, double number);
bool sg_matcher_hold_same(sg_matcher *matcher, sg_operand first, sg_operand second);
bool sg_matcher_passes(sg_matcher *matcher, uint32_t term, uint32_t node);

static inline bool sg_arithmetic_inverts(const sg_arithmetic *how) {
    return how->sign == '-' || how->sign == '/';
}

static inline bool sg_matcher_op_fits(const sg_matcher *matcher, uint32_t pattern, uint32_t term,
                                      uint32_t node) {
    const sg_node *record = sg_graph_node(matcher->graph, node);
    return record->op != SG_NONE && !record->is_removed &&
           matcher->patterns[pattern].ops[(size_t)term * matcher->op_count + record->op];
}

static inline bool sg_matcher_may_end_at(const sg_matcher *matcher, uint32_t pattern,
                                         uint32_t node) {
    return sg_matcher_op_fits(matcher, pattern, matcher->query->patterns[pattern].term_count - 1,
                              node);
}

/* attempt.c: goes through the ways, until the attempt `is_over` or has run out of steps. */
void sg_attempt(sg_matcher *matcher, uint32_t pattern, uint32_t root);

/* complete.c, for on_complete. */

/* Appends the way in hand to the nodes and operands of `matches`, but not to its records. */
bool sg_keep_way(sg_matcher *matcher, sg_matches *matches, sg_match_record *record);

/* Whether that way, which has no flaw so far, is a match. If not, *flaw says why. */
bool sg_way_is_match(sg_matcher *matcher, sg_match way, sg_flaw *flaw);

/* cycles.c: marks enough matches that one node for each of the rest makes no cycle. `owners` has
 * each node's match, and a match with a lower number is kept first. False if memory runs out. */
bool sg_mark_cycles(const sg_query *query, const sg_matches *matches, const uint32_t *owners,
                    bool *is_marked);

#endif
