/* Finds where formulas occur in a graph. Start here.
 *
 * A pattern is a small graph of *terms*, each of which stands for a value. It is matched from its
 * *root*, the value that it gives, back towards its variables. attempt.c does so at one root, and
 * choose.c decides between matches that overlap. The graph may be an editor's private copy. */
#ifndef SG_PATTERN_H
#define SG_PATTERN_H

#include "graph/uses.h"
#include "registry/registry.h"
#include "support/error.h"

/* The steps are those of one pattern at one root. */
enum { SG_MOST_MATCH_STEPS = 100000, SG_MOST_FLAWS = 3 };

typedef enum {
    SG_TERM_VARIABLE,
    SG_TERM_NUMBER,
    SG_TERM_ABSENT,
    SG_TERM_CALL,   /* The first output of an operator. Its operands are the first inputs. */
    SG_TERM_OUTPUT, /* Another output of the node whose first one its operand matches. */
    SG_TERM_CHOICE,
    SG_TERM_POWER,
    SG_TERM_SUM, /* These two are *bags*: their operands match in any order and bracketing. */
    SG_TERM_PRODUCT
} sg_term_kind;

typedef struct {
    sg_term_kind kind;
    sg_span operands;        /* In the pattern's list of them. */
    uint32_t first_inverted; /* The operands of a bag from here on are subtracted, or divide. */
    uint32_t output;         /* From 0. */
    sg_text op;              /* An operator, an alias or a "@group". */
    double number;
    bool is_bound; /* It is the same value wherever it occurs, as every variable is. */
    bool has_test;
} sg_term;

/* A value that a match gives back. Its term is bound. */
typedef struct {
    uint32_t term;
    uint32_t output; /* If not 0, the value is this output of the term's node. */
    bool is_result;  /* It may be read outside the match. Otherwise it is a variable. */
} sg_capture;

typedef struct {
    const sg_term *terms; /* Each comes after its operands, and the root's is the last. */
    const uint32_t *operands;
    const sg_capture *captures;
    uint32_t term_count, capture_count;
    uint32_t most_nodes; /* No match has more. */
    bool has_guard;
} sg_pattern;

/* How a format spells one of the signs + - * / ^. */
typedef struct {
    sg_text op;
    sg_text group; /* Such as "@add", if a node does that only with certain attributes. */
    char sign;
    uint32_t held; /* The side, 0 or 1, whose number the node holds itself; or SG_NONE. */
} sg_arithmetic;

/* What a term is matched against: a value, a number that a node holds, or an absent input. */
typedef struct {
    uint32_t value, holder; /* One or both are SG_NONE. */
} sg_operand;

#define SG_NO_OPERAND ((sg_operand){SG_NONE, SG_NONE})

/* A borrowed view of a match. */
typedef struct {
    uint32_t pattern, root;
    const uint32_t *nodes; /* In rising order. */
    uint32_t node_count;
    const sg_operand *captured; /* Absent where the match took an alternative without the term. */
} sg_match;

typedef struct {
    bool is_number;
    double number, tolerance; /* The second is relative. */
} sg_scalar;

/* What to look for, and where. The callbacks must return, and must not change the graph. */
typedef struct {
    const sg_registry *registry;
    const sg_graph *graph;
    const sg_uses *uses;
    bool is_edited;
    const sg_pattern *patterns;
    const sg_arithmetic *arithmetic;
    uint32_t pattern_count, arithmetic_count;

    void *user;
    sg_status (*read_scalar)(void *user, sg_operand operand, sg_scalar *scalar, sg_error *err);
    /* For a call, whether the node passes its test. For a product, whether the node, a division,
     * may change places with other factors. */
    sg_status (*test)(void *user, uint32_t pattern, uint32_t term, uint32_t node, bool *yes,
                      sg_error *err);
    sg_status (*guard)(void *user, sg_match match, bool *yes, sg_error *err);
} sg_query;

typedef struct {
    uint32_t pattern, root;
    sg_span nodes;
    uint32_t first_captured;
} sg_match_record;

/* A zeroed one is empty. */
typedef struct {
    SG_ARRAY(sg_match_record) records;
    sg_ids nodes;
    SG_ARRAY(sg_operand) captured;
} sg_matches;

/* Fills the zeroed *out, in the order of the roots; release it in any case. No two matches share a
 * node, and making one node of each would make no cycle. If a pattern takes too many steps, this
 * fails with SG_ERR_INVALID, and *culprit is that pattern. */
sg_status sg_find_matches(const sg_query *query, sg_matches *out, uint32_t *culprit, sg_error *err);
void sg_matches_release(sg_matches *matches);

static inline sg_match sg_match_of(const sg_matches *matches, sg_match_record record) {
    return (sg_match){record.pattern, record.root, &matches->nodes.items[record.nodes.first],
                      record.nodes.count, &matches->captured.items[record.first_captured]};
}

typedef enum {
    SG_FLAW_KIND,    /* The operand is not what the term asks for. */
    SG_FLAW_EXTRA,   /* Its node stands between the term and what that would match. */
    SG_FLAW_TEST,    /* Its node fails the term's test. */
    SG_FLAW_INPUTS,  /* Its node has a list of inputs of another length. */
    SG_FLAW_DIFFERS, /* The term has matched another operand. */
    SG_FLAW_LACKS,   /* The term is left over from the bag that the operand matched. */
    SG_FLAW_INSIDE,  /* The term is a variable, and the match makes its operand. */
    SG_FLAW_ESCAPES, /* The operand is an inner value that is used outside. */
    SG_FLAW_GUARD
} sg_flaw_kind;

/* Something that keeps an attempt from being a match. */
typedef struct {
    sg_flaw_kind kind;
    uint32_t term;
    sg_operand operand;
    /* What the term matched first; or the operand's reader outside, in `holder`. */
    sg_operand other;
} sg_flaw;

typedef struct {
    sg_matches attempt; /* It has one record, or none if no attempt reaches the node. */
    sg_flaw flaws[SG_MOST_FLAWS];
    uint32_t flaw_count;
} sg_near_miss;

/* Fills the zeroed *out with the attempt of the first pattern that gets furthest, of those that
 * reach the node. It looks past a few flaws, and not at other matches. Release out->attempt. */
sg_status sg_find_near_miss(const sg_query *query, uint32_t node, sg_near_miss *out, sg_error *err);

#endif
