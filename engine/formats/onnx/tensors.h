/* ONNX's tensors, to and from their messages. */
#ifndef SG_ONNX_TENSORS_H
#define SG_ONNX_TENSORS_H

#include "formats/onnx/file.h"

/* Checks that a TensorProto holds as much data as it claims. */
sg_status sg_onnx_check_tensor(sg_onnx_file *file, sg_text tensor, sg_error *err);

/* Finds its elements if they lie as raw ones do, and otherwise gives no bytes. */
sg_status sg_onnx_find_bytes(sg_onnx_file *file, sg_text tensor, sg_onnx_extent *out,
                             sg_error *err);

/* *out stays NULL if no sg_tensor can hold it. The caller frees it. */
sg_status sg_onnx_read_tensor(const sg_pool *pool, sg_text tensor, sg_tensor **out, sg_error *err);

/* The bytes that its elements take when they are raw, or SIZE_MAX if that is not fixed. */
size_t sg_onnx_raw_size(sg_text tensor);

/* Where it is not: whether its elements could take so many, were they of the widest type. */
bool sg_onnx_could_fill(sg_text tensor, size_t length);

/* These put the fields of a TensorProto but for its name; the first leaves out its data too. */
void sg_onnx_put_tensor_type(sg_message *message, const sg_tensor *tensor);
void sg_onnx_put_tensor(sg_message *message, const sg_tensor *tensor);

#endif
