/* What the parts of the ONNX reader share. */
#ifndef SG_ONNX_READER_H
#define SG_ONNX_READER_H

#include "formats/onnx/file.h"
#include "registry/registry.h"

enum { SG_MOST_CALL_DEPTH = SG_MOST_BODY_DEPTH / 2 };

/* A call for which its function is read anew. */
typedef struct {
    sg_attrs attrs;
    sg_text function;
} sg_onnx_binding;

typedef struct {
    const sg_registry *registry; /* NULL once the file has been read. */
    sg_pool *pool;
    sg_onnx_file *file;
    sg_error *err;

    unsigned depth;              /* Of the graph being read, in bodies and calls. */
    unsigned deepest;            /* The same for any graph so far. */
    size_t nodes;                /* So far, as if every call with a body were expanded. */
    bool has_references;         /* Some attribute refers to one of the function around it. */
    const sg_onnx_binding *call; /* NULL while the file is read. */
} sg_onnx_reader;

/* A node as its file has it, with names for edges; or a variable. */
typedef struct {
    uint32_t name, op;
    sg_span inputs, outputs; /* In the draft's `names`. */
    sg_span attrs, bodies;
    uint32_t stated; /* Those of a variable. */
    bool is_call, is_unnamed;
} sg_onnx_node;

/* A graph before its names are resolved. The position of a node is its id. */
typedef struct {
    SG_ARRAY(sg_onnx_node) nodes;
    sg_ids names; /* Strings; SG_NONE for an absent input. */
    SG_ARRAY(sg_attr) attrs;
    SG_ARRAY(sg_graph *) bodies;
    SG_ARRAY(sg_stated) stated;
} sg_onnx_draft;

/* read_node.c: adds a NodeProto to the draft. */
sg_status sg_onnx_read_node(sg_onnx_reader *reader, sg_text source, sg_onnx_draft *draft);

/* read_graph.c: reads a GraphProto or a FunctionProto. In a body, a name that it does not define is
 * captured. */
sg_status sg_onnx_read_graph(sg_onnx_reader *reader, sg_text source, sg_message_kind kind,
                             bool is_body, sg_graph **out);

/* The id of an operator as a file names it. */
sg_status sg_onnx_read_op(sg_onnx_reader *reader, sg_text domain, sg_text name, uint32_t *out);

/* specialize.c: if an AttributeProto refers to an attribute of the reader's call, this puts that in
 * its place, or no text if it is not set. */
sg_status sg_onnx_bind_attribute(sg_onnx_reader *reader, sg_text *attribute);

/* functions.c */

/* Whether a FunctionProto imports nothing but what the model does. */
bool sg_onnx_shares_imports(const sg_onnx_file *file, sg_text function);

sg_status sg_onnx_list_functions(sg_onnx_reader *reader);

/* Gives the body that a call with so many inputs and outputs stands for, or NULL. It is borrowed.
 */
sg_status sg_onnx_find_body(sg_onnx_reader *reader, uint32_t op, uint32_t input_count,
                            uint32_t output_count, sg_graph **out);

#endif
