/* What the parts of the ONNX writer share. Its functions go on after memory has run out, and leave
 * that failure in the message. */
#ifndef SG_ONNX_WRITER_H
#define SG_ONNX_WRITER_H

#include <errno.h>

#include "formats/onnx/file.h"
#include "graph/names.h"

/* A subgraph node whose function is yet to be written. */
typedef struct {
    const sg_graph *graph;
    uint32_t node;
    uint32_t name; /* Of the function. */
} sg_onnx_call;

typedef struct {
    const sg_graph *model;
    sg_onnx_file *file;
    sg_message message;
    bool moves_data;    /* No tensor may go on naming the file's external data. */
    sg_file *data_file; /* Where large tensors then go; NULL to have them inside. */
    size_t data_size;
    uint64_t ir_version;

    SG_ARRAY(sg_onnx_call) calls;
    sg_names function_names;

    /* For each string: whether a value in sight has that name, and the last graph in which a node
     * had.
     */
    sg_ids is_in_sight, node_named_in;
    uint32_t graph_count;
    bool has_all_names;
    sg_names all_names; /* It is filled only once a name has to be changed. */
} sg_onnx_writer;

static inline bool sg_onnx_note(sg_onnx_writer *writer, bool ok) {
    if (!ok) writer->message.own.failure = ENOMEM;
    return ok;
}

/* Whether the node calls a function that the file does not have. */
static inline bool sg_onnx_is_new_call(const sg_graph *graph, uint32_t node) {
    const sg_node *record = sg_graph_node(graph, node);
    return record->is_subgraph && sg_node_body(graph, node, 0)->defines != record->op;
}

/* Up to IR 3 every initializer is an input too. Later, one that is may be overridden. */
enum { SG_IR_WITH_OVERRIDING = 4 };

static inline bool sg_onnx_is_overridable(const sg_pool *pool, sg_stated weight) {
    return weight.binding == SG_LISTED && pool->file_version >= SG_IR_WITH_OVERRIDING;
}

/* naming.c: a graph in memory tells values apart by identity, but a file by name. */

typedef struct {
    uint32_t *values, *nodes; /* The name of each; SG_NONE where it has none. */
    uint32_t *outputs;        /* If one differs from its value's, an Identity must give it. */
    sg_ids claimed;
} sg_onnx_naming;

/* `captured` has a name for each captured variable, and is NULL where they become inputs. */
bool sg_onnx_name_graph(sg_onnx_writer *writer, const sg_graph *graph, bool is_function,
                        const uint32_t *captured, sg_onnx_naming *naming);

/* Call it when the graph is written, even if the naming failed. */
void sg_onnx_end_naming(sg_onnx_writer *writer, sg_onnx_naming *naming);

/* write_data.c */

/* Puts the fields of a TensorProto that hold its data, or that say where that is. */
void sg_onnx_put_data(sg_onnx_writer *writer, sg_onnx_extent data);

/* Puts the fields of a TensorProto, with its name only if `keeps_name`. */
void sg_onnx_copy_tensor(sg_onnx_writer *writer, sg_text tensor, bool keeps_name);

/* Puts a field of a message of that kind, with the data of its tensors moved if need be. */
void sg_onnx_copy_field(sg_onnx_writer *writer, sg_message_kind kind, sg_field field);

/* write_graph.c */

/* These put the fields of a GraphProto, and the inputs, outputs and nodes of a FunctionProto. */
void sg_onnx_write_graph(sg_onnx_writer *writer, const sg_graph *graph, const uint32_t *captured);
void sg_onnx_write_function_body(sg_onnx_writer *writer, const sg_graph *body);

#endif
