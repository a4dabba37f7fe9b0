/* The arithmetic that passes need to prepare weights. The caller frees *out. */
#ifndef SG_ARITHMETIC_H
#define SG_ARITHMETIC_H

#include "tensor/tensor.h"

typedef enum { SG_ADD, SG_SUBTRACT, SG_MULTIPLY, SG_DIVIDE } sg_operation;

/* The type in which tensors of two types are added, subtracted or multiplied. */
sg_dtype sg_dtype_common(sg_dtype a, sg_dtype b);

/* Broadcasts as numpy does. The result has type `dtype`, or float64 for a quotient of integers. */
sg_status sg_tensor_combine(sg_operation operation, const sg_tensor *a, const sg_tensor *b,
                            sg_dtype dtype, sg_tensor **out, sg_error *err);

sg_status sg_tensor_convert(const sg_tensor *tensor, sg_dtype dtype, sg_tensor **out,
                            sg_error *err);

/* The roots of integers are float64. */
sg_status sg_tensor_sqrt(const sg_tensor *tensor, sg_tensor **out, sg_error *err);

#endif
