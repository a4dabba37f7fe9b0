/* Follows operator nodes through the stages of a run, to tell what became of them. */
#ifndef SG_TRACE_H
#define SG_TRACE_H

#include "partition/run.h"

/* Gives the operator nodes of the first model, then those that passes added, and then false. Start
 * with a zeroed cursor. */
bool sg_trace_start(const sg_run *run, sg_trace *cursor, sg_trace *start);

static inline const sg_scope *sg_trace_scope(const sg_run *run, sg_trace trace) {
    return sg_run_scope(run, trace.stage, trace.scope);
}

static inline const sg_node *sg_trace_node(const sg_run *run, sg_trace trace) {
    return sg_graph_node(sg_trace_scope(run, trace)->graph, trace.node);
}

/* Whether the stage's strategy took the node, or control flow around it; if so, moves to that. */
bool sg_trace_is_taken(const sg_run *run, sg_trace *trace);

/* Moves to the next stage, unless this one took or removed the node, or is the last. */
bool sg_trace_advance(const sg_run *run, sg_trace *trace);

/* Where the node was taken or removed, or else its place in the last stage. */
sg_trace sg_trace_end(const sg_run *run, sg_trace trace);

/* The name of the subgraph in which the node ends, or no text. */
sg_text sg_trace_subgraph_name(const sg_run *run, sg_trace trace);

/* For a node that was taken: the stage whose pass has removed its subgraph since, or NULL. */
const sg_stage *sg_trace_remover(const sg_run *run, sg_trace member);

typedef struct {
    sg_reason reason;
    sg_text detail;
} sg_refusal;

/* Why the stage, which must be a strategy's, left the node. */
sg_refusal sg_trace_refusal(const sg_run *run, sg_trace trace);

/* Operators of one kind that no strategy took, for one reason. */
typedef struct {
    uint32_t op, count;
    sg_refusal refusal;
} sg_tally_row;

typedef struct {
    uint32_t operators; /* Those that passes removed, alone or with a subgraph, do not count. */
    uint32_t taken, added, removed;
    SG_ARRAY(sg_tally_row) left_out;
} sg_tally;

/* Fills the zeroed *tally; the caller frees its rows. Gives false if memory runs out. */
bool sg_run_tally(const sg_run *run, sg_tally *tally);

#endif
