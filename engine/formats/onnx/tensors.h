/* ONNX's tensors, to and from their messages. */
#ifndef SG_ONNX_TENSORS_H
#define SG_ONNX_TENSORS_H

#include "formats/onnx/file.h"

/* Checks that a TensorProto holds as much data as it claims. */
sg_status sg_onnx_check_tensor(sg_onnx_file *file, sg_text tensor, sg_error *err);

/* The type of a TensorProto, or of a SparseTensorProto. */
sg_type sg_onnx_tensor_type(sg_text tensor, bool is_sparse);

/* Puts the fields of a TensorProto, but for its name. */
void sg_onnx_put_tensor(sg_message *message, const sg_tensor *tensor);

#endif
