/* Follows operator nodes through the stages of a run, to tell what became of them. */
#ifndef SG_TRACE_H
#define SG_TRACE_H

#include "partition/run.h"

/* A node in the graph that a stage was given. */
typedef struct {
    uint32_t stage, node;
} sg_trace;

typedef struct {
    uint32_t stage, index;
} sg_trace_cursor;

/* Gives the operator nodes of the first graph, then those that passes added, and then false. Start
 * with a zeroed cursor. */
bool sg_trace_start(const sg_run *run, sg_trace_cursor *cursor, sg_trace *start);

/* NULL at a pass, and past the last stage. */
static inline const sg_plan *sg_trace_plan(const sg_run *run, sg_trace trace) {
    return trace.stage < run->stages.count ? run->stages.items[trace.stage].plan : NULL;
}

static inline sg_trace sg_trace_next(const sg_run *run, sg_trace trace) {
    return (sg_trace){trace.stage + 1, run->stages.items[trace.stage].places[trace.node]};
}

/* Whether the stage left the node for the next one. */
static inline bool sg_trace_goes_on(const sg_run *run, sg_trace trace) {
    const sg_plan *plan = sg_trace_plan(run, trace);
    if (plan) return !sg_plan_takes(plan, trace.node);
    return trace.stage < run->stages.count && sg_trace_next(run, trace).node != SG_NONE;
}

/* The strategy that took the node, the pass that removed it, or one past the last stage. */
sg_trace sg_trace_end(const sg_run *run, sg_trace trace);

/* Operators of one kind that no strategy took, for one reason. */
typedef struct {
    uint32_t op, stage, reason, detail;
    uint32_t count;
} sg_tally_row;

typedef struct {
    uint32_t operators; /* Those that passes removed do not count. */
    uint32_t taken, subgraphs, added, removed;
    SG_ARRAY(sg_tally_row) left_out;
} sg_tally;

/* Fills the zeroed *tally; the caller frees its rows. Gives false if memory runs out. */
bool sg_run_tally(const sg_run *run, sg_tally *tally);

#endif
