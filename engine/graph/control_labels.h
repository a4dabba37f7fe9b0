/* A control dependency cannot reach into or out of a body, so one that would is moved to the
 * subgraph's node. That keeps the order of execution, but forgets which member it belonged to.
 * These attributes remember, so that inlining can put it back. */
#ifndef SG_CONTROL_LABELS_H
#define SG_CONTROL_LABELS_H

#include "graph/graph.h"

/* On a node that others wait for: a number that no other node of the model has. */
#define SG_CONTROL_LABEL "__control_label__"

/* On a node that waits: the labels that it waited for at first, in order, between spaces.
 * When inlining, they count in place of the node's present control dependencies. */
#define SG_CONTROL_WAITS "__control_waits__"

/* A copy, with the same ids, in which every control dependency is labelled; NULL if memory runs
 * out. Labels that are there already stay. */
sg_graph *sg_graph_label_control_deps(const sg_graph *graph);

#endif
