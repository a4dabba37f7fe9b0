/* MXNet's symbol files.
 *
 * Reading has three steps: parse.c takes the JSON down as a draft, upgrade.c brings an old draft
 * up to date, and build.c makes the graph. Writing has two: arrange.c puts the graph in the order
 * from which MXNet derives its bindings, and write.c prints it. */
#ifndef SG_MXNET_H
#define SG_MXNET_H

#include "registry/registry.h"
#include "support/error.h"
#include "support/sink.h"

enum {
    SG_MXNET_VERSION = 10901,
    SG_MXNET_MOST_TEXT_DEPTH = 8 /* Each level of a body in text doubles the backslashes. */
};

/* The attribute from which MXNet reads the body of a _CachedOp. */
#define SG_MXNET_BODY_TEXT "subgraph"

/* In a file, how many of a node's last control dependencies only keep a state's accesses in order.
 * A graph in memory has no need of them, as it keeps that order in its nodes. */
#define SG_MXNET_STATE_DEPS "__state_deps__"

extern const sg_format sg_mxnet_format;

/* Whether its operators follow numpy, which has scalars and sizes of 0. */
bool sg_mxnet_is_numpy(const sg_graph *graph);

/* The members of the format, which graph/format.h describes. */

extern const sg_params_files sg_mxnet_params_files;
extern const sg_node_metadata sg_mxnet_labels;

sg_status sg_mxnet_read(const sg_registry *registry, sg_model_file file, sg_graph **out,
                        sg_error *err);
sg_status sg_mxnet_write(const sg_registry *registry, sg_graph *graph, sg_destination to,
                         sg_error *err);
bool sg_mxnet_find_sources(const sg_graph *graph, uint32_t node, uint32_t index,
                           sg_source *sources);
sg_type sg_mxnet_declared_type(const sg_graph *graph, uint32_t value);

#endif
