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

/* `name` stands for the file in messages. The caller frees *out. */
sg_status sg_mxnet_read(const sg_registry *registry, const sg_storage *file, const char *name,
                        sg_graph **out, sg_error *err);

/* If this fails, it has written nothing. A failure of the sink itself is left in the sink. */
sg_status sg_mxnet_write(const sg_registry *registry, sg_graph *graph, sg_sink *sink,
                         sg_error *err);

#endif
