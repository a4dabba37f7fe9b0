/* ONNX files.
 *
 * A graph points into the bytes of its file for all that the engine need not understand, and the
 * writer copies those bytes into new envelopes. survey.c checks the whole file first, so the rest
 * can read fields without care. read.c then builds the graphs, with functions.c for the calls.
 *
 * A variable is an input, an initializer, or a value that a body captures. An attribute is a plain
 * string, or else ENCODED as its whole AttributeProto. A subgraph node is a call of a function. */
#ifndef SG_ONNX_H
#define SG_ONNX_H

#include "graph/graph.h"
#include "support/sink.h"

extern const sg_format sg_onnx_format;

/* The graph takes a reference to `content`. External data is looked for beside `path`, which may be
 * NULL. The caller frees *out. */
sg_status sg_onnx_read(sg_storage *content, const char *path, sg_graph **out, sg_error *err);

/* Whether the graph is a whole model with external data, which a file of it may go on naming. */
bool sg_onnx_has_external_data(const sg_graph *graph);

/* If this fails, it has written nothing. A failure of the sink itself is left in the sink. */
sg_status sg_onnx_write(const sg_graph *graph, bool embeds_data, sg_sink *sink, sg_error *err);

/* Fails if `path` is a file of the model's external data, or of its copy beside `model_path`. */
sg_status sg_onnx_check_spares_data(const sg_graph *graph, const char *model_path, const char *path,
                                    sg_error *err);

/* Sees to it that the external data is beside `path`. It replaces no file. */
sg_status sg_onnx_copy_data(const sg_graph *graph, const char *path, sg_error *err);

#endif
