/* ONNX's tensors, types and attributes, to and from their messages. */
#ifndef SG_ONNX_VALUES_H
#define SG_ONNX_VALUES_H

#include "formats/onnx/file.h"

/* The name of a number of TensorProto.DataType, as sg_dtype_name spells it if it can; or NULL. */
const char *sg_onnx_type_name(uint64_t code);
uint64_t sg_onnx_type_code(sg_text name);  /* 0 if there is none. */
unsigned sg_onnx_type_bits(uint64_t code); /* 0 if it is not known. */

/* Checks that a TensorProto holds as much data as it claims. */
sg_status sg_onnx_check_tensor(sg_onnx_file *file, sg_text tensor, sg_error *err);

/* Reads a checked TensorProto, without a copy where its bytes allow that. *out is NULL if no
 * sg_dtype is its type. */
sg_status sg_onnx_read_tensor(const sg_pool *pool, sg_text tensor, sg_tensor **out, sg_error *err);

/* Puts the fields of a TensorProto, but for its name. */
void sg_onnx_put_tensor(sg_message *message, const sg_tensor *tensor);

typedef struct {
    const char *name; /* That of its elements, or "sequence" or the like; NULL if not known. */
    bool has_shape;
    sg_shape shape; /* A size that is not known is negative. */
    sg_text symbols[SG_MOST_RANK];
} sg_onnx_type;

/* The type in a ValueInfoProto. */
sg_onnx_type sg_onnx_read_type(sg_text declaration);

/* The type of a TensorProto, or of a SparseTensorProto. */
sg_onnx_type sg_onnx_tensor_type(sg_text tensor, bool is_sparse);

/* Puts the fields of a ValueInfoProto of a tensor, but for its name. */
void sg_onnx_put_type(sg_message *message, const sg_onnx_type *type);

#endif
