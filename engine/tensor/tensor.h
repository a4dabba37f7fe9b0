/* A dense array in row-major order. Its maker fills it, and after that it never changes, so it is
 * shared by counting references. Its bytes may lie in a mapped file. */
#ifndef SG_TENSOR_H
#define SG_TENSOR_H

#include "support/storage.h"
#include "tensor/dtype.h"

enum { SG_MOST_RANK = 32 };

/* Up to this size, a tensor has its bytes in memory. Call sg_tensor_fetch before reading more. */
enum { SG_MOST_COPIED_BYTES = 1024 };

typedef struct {
    uint32_t rank;
    int64_t sizes[SG_MOST_RANK];
} sg_shape;

typedef struct {
    size_t references;
    sg_dtype dtype;
    sg_shape shape;
    size_t count; /* Of elements. */
    char *bytes;  /* In `storage`, or a copy of those. */
    sg_storage *storage;
} sg_tensor;

/* The number of elements, or SIZE_MAX if a size is negative or no memory could hold so many. */
size_t sg_shape_count(const sg_shape *shape);

typedef struct {
    char text[128];
} sg_shape_text;

/* Such as "(3, 3)", for messages. */
sg_shape_text sg_shape_show(const sg_shape *shape);

/* A tensor of zeros. */
sg_status sg_tensor_new(sg_dtype dtype, const sg_shape *shape, sg_tensor **out, sg_error *err);

/* A tensor over bytes that `storage` is known to hold; NULL if memory runs out. */
sg_tensor *sg_tensor_view(sg_dtype dtype, const sg_shape *shape, sg_storage *storage, char *bytes);

/* Gives an equal tensor with its bytes in memory, or fails if their file has changed. The caller
 * frees *out. */
sg_status sg_tensor_fetch(sg_tensor *tensor, sg_tensor **out, sg_error *err);

sg_tensor *sg_tensor_share(sg_tensor *tensor); /* Adds a reference. Accepts NULL. */
void sg_tensor_free(sg_tensor *tensor);        /* Drops a reference. Accepts NULL. */

static inline sg_text sg_tensor_bytes(const sg_tensor *tensor) {
    return (sg_text){tensor->bytes, sg_dtype_bytes(tensor->dtype, tensor->count)};
}

static inline sg_element sg_tensor_get(const sg_tensor *tensor, size_t index) {
    return sg_element_read(tensor->dtype, tensor->bytes + sg_element_offset(tensor->dtype, index),
                           index);
}

/* Only for the maker of a new tensor. */
sg_status sg_tensor_set(sg_tensor *tensor, size_t index, sg_element value, sg_error *err);

#endif
