/* A row of stages, each from graph to graph. It keeps every stage's plans, so that what happened to
 * a node of the first graph can be told afterwards. Start here to read about partitioning. */
#ifndef SG_RUN_H
#define SG_RUN_H

#include "edit/editor.h"
#include "partition/scopes.h"

/* A node in one of the graphs that a stage was given. */
typedef struct {
    uint32_t stage, scope, node;
} sg_trace;

/* A model, and the strategy or pass that was given it. */
typedef struct {
    sg_graph *graph;
    sg_scopes scopes;
    SG_ARRAY(sg_trace) arrivals; /* The operator nodes that a pass just before it has added. */
    sg_plan_common *common;      /* NULL unless it is a strategy's. */
    uint32_t pass_name;
} sg_stage;

typedef struct {
    SG_ARRAY(sg_stage) stages; /* The last has the result so far, and is where work goes on. */
    sg_plan_context context;
    uint32_t number;
    bool recurses;
    uint32_t next_scope;
    sg_text report_members; /* Further ones, as JSON with a comma after each. The pool owns them. */
} sg_run;

/* Subgraphs are named after `name`. The registry must outlast the run. NULL if memory runs out. */
sg_run *sg_run_new(const sg_registry *registry, sg_graph *graph, sg_text name);
void sg_run_free(sg_run *run); /* Accepts NULL. */

static inline sg_stage *sg_run_last(const sg_run *run) {
    return &run->stages.items[run->stages.count - 1];
}

static inline sg_scope *sg_run_scope(const sg_run *run, uint32_t stage, uint32_t scope) {
    return &run->stages.items[stage].scopes.items[scope];
}

/* That of its strategy or pass. */
static inline sg_text sg_stage_name(const sg_stage *stage) {
    if (stage->common) return sg_strings_get(&stage->common->words, stage->common->strategy);
    return sg_graph_string(stage->graph, stage->pass_name);
}

/* After a failure of any of these, the run must not be continued or reported. */

/* Adds a stage for what an editor has made of the latest graph, less what no output needs. */
sg_status sg_run_pass(sg_run *run, sg_text name, const sg_editor *editor, sg_error *err);

/* Adds a stage for a strategy. */
sg_status sg_run_strategy(sg_run *run, const sg_strategy *strategy, sg_error *err);

/* The same in the steps that it takes, for a strategy that has a selector or groups for each graph.
 * sg_run_find works on the scope that sg_run_next_scope gives, which is SG_NONE if none is left. A
 * loop that is taken whole is not gone into, so a review that rejects one brings up more scopes. */
sg_status sg_run_begin(sg_run *run, const sg_strategy *strategy, sg_error *err);
uint32_t sg_run_next_scope(sg_run *run);
sg_status sg_run_find(sg_run *run, const sg_strategy *strategy, sg_error *err);
sg_status sg_run_review(sg_run *run, const sg_strategy *strategy, sg_error *err);
sg_status sg_run_end(sg_run *run, sg_error *err);

#endif
