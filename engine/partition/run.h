/* A row of stages, each from graph to graph. It keeps every stage's plan, so that what happened to
 * a node of the first graph can be told afterwards. Start here to read about partitioning. */
#ifndef SG_RUN_H
#define SG_RUN_H

#include "partition/plan.h"

typedef struct {
    sg_plan *plan;
    uint32_t *places; /* For each node of the plan's graph, its place in the next. */
} sg_stage;

typedef struct {
    sg_graph *original, *latest;
    SG_ARRAY(sg_stage) stages;
    sg_plan_context context;
    bool *sealed; /* For each node of `latest`, whether a stage made it. */
} sg_run;

/* Subgraphs are named after `name`. The registry must outlast the run. NULL if memory runs out. */
sg_run *sg_run_new(const sg_registry *registry, sg_graph *graph, sg_text name);
void sg_run_free(sg_run *run); /* Accepts NULL. */

/* Adds a stage, which is the last of `stages` already while the strategy's callbacks run. After a
 * failure, the run must not be continued or reported. */
sg_status sg_run_strategy(sg_run *run, const sg_strategy *strategy, sg_error *err);

/* A node as one stage saw it. */
typedef struct {
    uint32_t stage, node;
} sg_trace;

/* To follow a node of the original graph, start at stage 0 and step on while it is refused. */
static inline bool sg_trace_is_refused(const sg_run *run, sg_trace trace) {
    return trace.stage < run->stages.count &&
           !sg_plan_takes(run->stages.items[trace.stage].plan, trace.node);
}

static inline sg_trace sg_trace_next(const sg_run *run, sg_trace trace) {
    return (sg_trace){trace.stage + 1, run->stages.items[trace.stage].places[trace.node]};
}

/* Operators of one kind that no stage took, for one reason. */
typedef struct {
    uint32_t op, stage, reason, detail;
    uint32_t count;
} sg_tally_row;

typedef struct {
    uint32_t operators, taken, subgraphs;
    SG_ARRAY(sg_tally_row) left_out;
} sg_tally;

/* Fills the zeroed *tally; the caller frees its rows. Gives false if memory runs out. */
bool sg_run_tally(const sg_run *run, sg_tally *tally);

#endif
