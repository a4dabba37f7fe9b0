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

/* The members of the format, which graph/format.h describes. */

extern const sg_typed_attrs sg_onnx_typed_attrs;
extern const sg_node_metadata sg_onnx_node_metadata;
extern const sg_stored_tensors sg_onnx_stored_tensors;

sg_status sg_onnx_read(const sg_registry *registry, sg_model_file source, sg_graph **out,
                       sg_error *err);
sg_status sg_onnx_write(const sg_registry *registry, sg_graph *graph, sg_destination to,
                        sg_error *err);
sg_status sg_onnx_bring_data(const sg_graph *graph, const char *path, sg_batch *batch,
                             sg_error *err);
uint64_t sg_onnx_imported_version(const sg_pool *pool, sg_text domain);
bool sg_onnx_weight_is_overridable(const sg_graph *graph, uint32_t value, sg_type *declared);
bool sg_onnx_specialize(const sg_graph *graph, uint32_t node, unsigned depth, sg_graph **out);
void sg_onnx_free_file(void *user);
sg_text sg_onnx_next_output_name(sg_text *rest);
sg_type sg_onnx_declared_type(const sg_graph *graph, uint32_t value);
void sg_onnx_encode_type(const sg_type *type, sg_text old, sg_sink *sink);

#endif
