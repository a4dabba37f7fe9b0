/* What one strategy made of one graph: its regions, and a reason for every node that is in none.
 *
 * sg_plan_make goes through the steps in the order they are declared at the end of this file. It
 * does not touch the graph; rewrite.h builds the next one. */
#ifndef SG_PLAN_H
#define SG_PLAN_H

#include "graph/dependencies.h"
#include "graph/names.h"
#include "partition/strategy.h"
#include "registry/registry.h"

typedef enum {
    SG_REASON_NOT_OFFERED, /* A variable, or a subgraph node made earlier in the run. */
    SG_REASON_UNSUPPORTED,
    SG_REASON_NOT_RUNNABLE,
    SG_REASON_REJECTED,
    /* While regions grow, a node with one of these may still join one. */
    SG_REASON_NOT_SELECTED,
    SG_REASON_CYCLE,
    SG_REASON_FILTERED
} sg_reason;

typedef struct {
    uint32_t region;     /* SG_NONE if it is in none. It stays when a region is rejected. */
    uint32_t detail;     /* In the plan's `words`, or SG_NONE. */
    uint32_t blocked_at; /* For a cycle, the member of the region that it could not join. */
    uint8_t reason;      /* An sg_reason; it counts only if the node is not taken. */
    bool was_offered;    /* To a selector, as a neighbour. */
} sg_verdict;

typedef struct {
    uint32_t name;
    bool accepted;
    sg_span attrs;
    sg_span inputs;
} sg_region;

/* The direction of an edge, and the index of its lists. */
typedef enum { SG_BACKWARD, SG_FORWARD } sg_direction;

typedef struct sg_body_builder sg_body_builder;

typedef struct {
    sg_graph *graph;
    sg_strings words;    /* The strategy's name and its reasons, which no graph needs. */
    uint32_t strategy;   /* In `words`. */
    uint32_t op;         /* In the pool's operators. */
    const sg_op *holder; /* That operator's record, or NULL. */
    sg_verdict *verdicts;

    /* Regions are numbered in the order of their first members. The lists have one for each. */
    SG_ARRAY(sg_region) regions;
    sg_lists members; /* In node order. */
    sg_lists outputs; /* Values. */
    sg_lists layouts; /* The body's nodes in order: a member, or SG_NONE for the next input. */
    sg_lists waits;   /* Outside nodes that members depend on without reading them. */
    SG_ARRAY(sg_edge) inputs;
    SG_ARRAY(sg_attr) attrs;
    uint32_t *input_of_edge; /* For an edge that enters a region, which of its inputs it uses. */
    uint32_t under_review;   /* A region, or SG_NONE. */

    sg_dependencies dependencies;
    /* These two outlast growth only if there is a cycle to explain. */
    sg_lists neighbours[2]; /* For each operator, the operators next to it in a direction. */
    uint32_t *ranks;        /* For each node, its place in a topological order of the regions. */

    sg_names names; /* Those of the graph and of the accepted regions. */
    sg_body_builder *body_builder;
} sg_plan;

/* What a plan needs from the run that it is part of. */
typedef struct {
    const sg_registry *registry;
    const bool *sealed;   /* Nodes that must not be offered; NULL if there are none. */
    sg_text name;         /* Regions are called name_0, name_1 and so on... */
    uint32_t next_number; /* ...counting on from one stage to the next. */
} sg_plan_context;

sg_plan *sg_plan_new(sg_graph *graph); /* Gives NULL if memory runs out. */
void sg_plan_free(sg_plan *plan);      /* Accepts NULL. */

/* Even if this fails, any region that a review has seen can be read until the plan is freed. */
sg_status sg_plan_make(sg_plan *plan, const sg_strategy *strategy, sg_plan_context *context,
                       sg_error *err);

static inline bool sg_plan_takes(const sg_plan *plan, uint32_t node) {
    uint32_t region = plan->verdicts[node].region;
    return region != SG_NONE && plan->regions.items[region].accepted;
}

/* The spelling in reports. */
const char *sg_reason_name(sg_reason reason);

/* Records why a node is left out. `detail` may be no text. */
sg_status sg_plan_refuse(sg_plan *plan, uint32_t node, sg_reason reason, sg_text detail,
                         sg_error *err);

/* These change the region under review. */
sg_status sg_plan_rename(sg_plan *plan, sg_text name, sg_error *err);
sg_status sg_plan_add_attr(sg_plan *plan, sg_text key, sg_text value, sg_error *err);

/* A node's id from a supported_ops function. */
typedef struct {
    bool is_set;
    int64_t value;
} sg_node_id;

/* Rules out the nodes that cannot join any region. *ids stays NULL unless some node has an id;
 * the caller frees it. */
sg_status sg_plan_screen(sg_plan *plan, const sg_strategy *strategy, const sg_plan_context *context,
                         sg_node_id **ids, sg_error *err);

/* Finds the regions and their members. */
sg_status sg_plan_grow(sg_plan *plan, const sg_strategy *strategy, const sg_node_id *ids,
                       sg_error *err);

/* Finds each region's inputs and outputs. Gives false if memory runs out. */
bool sg_plan_find_boundaries(sg_plan *plan, bool dedup_inputs);

/* Accepts and names, or rejects, each region. */
sg_status sg_plan_review(sg_plan *plan, const sg_strategy *strategy, sg_plan_context *context,
                         sg_error *err);

#endif
