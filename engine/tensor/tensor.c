#include "tensor/tensor.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* So that the size in bytes cannot overflow, whatever the type. */
#define MOST_ELEMENTS (SIZE_MAX / 32)

size_t sg_shape_count(const sg_shape *shape) {
    size_t product = 1;
    bool is_empty = false;
    for (uint32_t axis = 0; axis < shape->rank; axis++) {
        int64_t size = shape->sizes[axis];
        if (size < 0 || (uint64_t)size > MOST_ELEMENTS / product) return SIZE_MAX;
        if (size) product *= (size_t)size;
        is_empty |= size == 0;
    }
    return is_empty ? 0 : product;
}

sg_shape_text sg_shape_show(const sg_shape *shape) {
    sg_shape_text shown = {"("};
    for (uint32_t axis = 0; axis < shape->rank; axis++) {
        size_t used = strlen(shown.text);
        snprintf(shown.text + used, sizeof shown.text - used - 1, "%s%" PRId64, axis ? ", " : "",
                 shape->sizes[axis]);
    }
    shown.text[strlen(shown.text)] = ')';
    return shown;
}

sg_tensor *sg_tensor_view(sg_dtype dtype, const sg_shape *shape, sg_storage *storage, char *bytes) {
    size_t count = sg_shape_count(shape), size = sg_dtype_bytes(dtype, count);
    bool is_copied = storage->file && size <= SG_MOST_COPIED_BYTES;
    sg_tensor *tensor = malloc(sizeof *tensor + (is_copied ? size : 0));
    if (!tensor) return NULL;
    if (is_copied) bytes = memcpy(tensor + 1, bytes, size);
    *tensor = (sg_tensor){1, dtype, *shape, count, bytes, storage};
    storage->references++;
    return tensor;
}

sg_status sg_tensor_new(sg_dtype dtype, const sg_shape *shape, sg_tensor **out, sg_error *err) {
    size_t count = sg_shape_count(shape);
    sg_storage *storage = count == SIZE_MAX ? NULL : sg_storage_new(sg_dtype_bytes(dtype, count));
    sg_tensor *tensor = storage ? sg_tensor_view(dtype, shape, storage, storage->bytes) : NULL;
    sg_storage_free(storage);
    if (!tensor)
        return SG_FAIL(err, SG_ERR_MEMORY, "not enough memory for a tensor of shape %s",
                       sg_shape_show(shape).text);
    *out = tensor;
    return SG_OK;
}

sg_status sg_tensor_fetch(sg_tensor *tensor, sg_tensor **out, sg_error *err) {
    sg_text bytes = sg_tensor_bytes(tensor);
    if (!sg_storage_maps(tensor->storage, bytes)) {
        SG_TRY(sg_storage_check(tensor->storage, err));
        *out = sg_tensor_share(tensor);
        return SG_OK;
    }
    sg_tensor *copy = NULL;
    SG_TRY(sg_tensor_new(tensor->dtype, &tensor->shape, &copy, err));
    copy->storage->access = tensor->storage->access;
    sg_status status = sg_storage_read(tensor->storage, bytes, copy->bytes, err);
    if (status == SG_OK) *out = sg_tensor_share(copy);
    sg_tensor_free(copy);
    return status;
}

sg_tensor *sg_tensor_share(sg_tensor *tensor) {
    if (tensor) tensor->references++;
    return tensor;
}

void sg_tensor_free(sg_tensor *tensor) {
    if (!tensor || --tensor->references) return;
    sg_storage_free(tensor->storage);
    free(tensor);
}

sg_status sg_tensor_set(sg_tensor *tensor, size_t index, sg_element value, sg_error *err) {
    char *bytes = tensor->bytes + sg_element_offset(tensor->dtype, index);
    if (sg_element_write(tensor->dtype, bytes, index, value)) return SG_OK;
    char shown[32];
    if (value.is_real)
        snprintf(shown, sizeof shown, "%.20g", value.real);
    else
        snprintf(shown, sizeof shown, "%s%" PRIu64, value.is_negative ? "-" : "", value.magnitude);
    return SG_FAIL(err, SG_ERR_INVALID, "element %zu is %s, which %s cannot hold", index + 1, shown,
                   sg_dtype_name(tensor->dtype));
}
