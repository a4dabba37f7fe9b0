/* What a strategy tells the engine. Callbacks must return (no longjmp), and are given ids of nodes
 * in the graph whose regions are being found. */
#ifndef SG_STRATEGY_H
#define SG_STRATEGY_H

#include <math.h>

#include "support/error.h"
#include "support/lists.h"
#include "support/text.h"

/* A callback gets it zeroed. */
typedef struct {
    bool yes;
    bool has_id; /* Only from `supports`. Nodes with different ids never share a subgraph. */
    int64_t id;
    sg_text reason; /* Optional words for a refusal. Borrowed until the next callback. */
} sg_answer;

typedef enum { SG_RULE_TAKE, SG_RULE_LEAVE, SG_RULE_ASK } sg_rule_action;

/* One entry of supported_ops. The first that matches a node decides about it. */
typedef struct {
    sg_text spelling; /* An operator, alias or "@group"; no text matches every operator. */
    sg_rule_action action;
} sg_rule;

typedef sg_status sg_offer(void *user, uint32_t member, uint32_t neighbour, sg_answer *answer,
                           sg_error *err);

/* All but `select` may be NULL. */
typedef struct {
    sg_status (*select)(void *user, uint32_t node, sg_answer *answer, sg_error *err);
    sg_offer *select_input, *select_output;
    /* `nodes` are in rising order. Sets `kept`, which starts all false, and perhaps a reason. */
    sg_status (*filter)(void *user, const uint32_t *nodes, uint32_t count, bool *kept,
                        sg_answer *answer, sg_error *err);
    sg_status (*reset)(void *user, sg_error *err);
    /* It would refuse each neighbour that a cycle withholds, so that is never the reason. */
    bool wants_no_blocked;
} sg_selector;

typedef struct {
    double min_cost, max_cost, max_weight_bytes, max_count;
} sg_bounds;

#define SG_NO_BOUNDS ((sg_bounds){0, INFINITY, INFINITY, INFINITY})

/* Nodes that are left out whatever the strategy says, each with its reason. */
typedef struct {
    const uint32_t *nodes; /* In rising order. */
    const sg_text *reasons;
    uint32_t count;
} sg_obstacles;

/* A choice that has been made already, as by a placement or a pipeline. */
typedef struct {
    const uint32_t *labels; /* For each node; SG_NONE leaves it out, though it is supported. */
    /* Whether the nodes of each label are one region. These are numbered in the order of their
     * labels. Otherwise the nodes with any label are grouped as usual. */
    bool labels_are_regions;
    sg_text (*why_not)(void *user, uint32_t node); /* Borrowed until the next call. */
    void *user;
} sg_assignment;

typedef struct {
    sg_text name;
    sg_text op; /* Replaces each subgraph; no text means the format's own. */
    bool dedup_inputs;
    bool recurse;          /* Into the bodies of control flow. */
    bool fewest;           /* Parts that share no edge are joined too. */
    bool is_flat;          /* A file has its subgraphs as labels, and not as nodes. */
    bool shares_functions; /* Equal subgraphs may have one definition in a file. */
    bool is_compiled;      /* An opaque node may take the place of each subgraph. */
    bool keeps_host_whole; /* No subgraph may lie between the host's users of a state. */
    void *user;

    /* Either rules, and `supports` for those that ask... */
    const sg_rule *rules;
    uint32_t rule_count;
    sg_status (*supports)(void *user, uint32_t rule, uint32_t node, sg_answer *answer,
                          sg_error *err);
    /* ...or a selector. */
    const sg_selector *selector;

    /* The rest may be empty or NULL. */
    sg_lists groups;  /* Of nodes that are taken whole or not at all. They may overlap. */
    sg_lists kernels; /* The same, but these are supported whatever the rules say, and are apart. */
    const sg_text *kernel_names; /* For each of those; NULL if the strategy names no kernels. */
    sg_ids exposed; /* Values that are outputs of their subgraphs, whoever reads them. */
    /* What the format's own subgraph operator cannot hold, for a cause that takes a node's facts to
     * see. What follows from an operator alone is in the registry, as sg_exclusion. */
    sg_obstacles obstacles;
    sg_obstacles refused; /* By the device itself. */
    sg_assignment assignment;
    const sg_rule *trim;
    uint32_t trim_count;

    sg_bounds bounds;
    /* Each is asked once at most about a node or value, and gives a finite number of 0 or more. */
    sg_status (*cost_of)(void *user, uint32_t node, double *cost, sg_error *err);
    sg_status (*weigh)(void *user, uint32_t reader, uint32_t value, double *bytes, sg_error *err);

    /* It may call sg_plan_rename and sg_plan_add_attr on the plan of that scope. */
    sg_status (*review)(void *user, uint32_t scope, uint32_t region, sg_answer *answer,
                        sg_error *err);
} sg_strategy;

#endif
