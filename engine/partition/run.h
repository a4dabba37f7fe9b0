/* A row of stages, each from graph to graph. It keeps every stage's plan, so that what happened to
 * a node of the first graph can be told afterwards. Start here to read about partitioning. */
#ifndef SG_RUN_H
#define SG_RUN_H

#include "edit/editor.h"
#include "partition/plan.h"

/* A strategy or a pass. */
typedef struct {
    sg_graph *graph;  /* The one it was given. */
    uint32_t *places; /* For each node of that, its place in the next; SG_NONE if it was removed. */
    sg_plan *plan;    /* NULL for a pass, which has the other two. */
    uint32_t pass_name;
    sg_ids added; /* Nodes of the next graph. */
} sg_stage;

typedef struct {
    sg_graph *latest;
    SG_ARRAY(sg_stage) stages;
    sg_plan_context context;
    bool *sealed; /* For each node of `latest`, whether a strategy made it. */
} sg_run;

/* Subgraphs are named after `name`. The registry must outlast the run. NULL if memory runs out. */
sg_run *sg_run_new(const sg_registry *registry, sg_graph *graph, sg_text name);
void sg_run_free(sg_run *run); /* Accepts NULL. */

/* Adds a stage, which is the last of `stages` already while the strategy's callbacks run. After a
 * failure, the run must not be continued or reported. */
sg_status sg_run_strategy(sg_run *run, const sg_strategy *strategy, sg_error *err);

/* Adds a stage for what an editor has made of the latest graph, less what no output needs. */
sg_status sg_run_pass(sg_run *run, sg_text name, const sg_editor *editor, sg_error *err);

/* The graph that a stage was given; one past the last stage has the result. */
static inline sg_graph *sg_run_graph(const sg_run *run, uint32_t stage) {
    return stage < run->stages.count ? run->stages.items[stage].graph : run->latest;
}

#endif
