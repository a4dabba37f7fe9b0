/* Makes subgraph nodes of the labels in a file that has just been read; see graph/labels.h. */
#ifndef SG_RESTORE_H
#define SG_RESTORE_H

#include "registry/registry.h"

/* The caller frees *out. Labels that make no valid subgraph are dropped, and the pool's `warning`
 * says so. */
sg_status sg_restore_subgraphs(const sg_registry *registry, sg_graph *graph, sg_graph **out,
                               sg_error *err);

#endif
