#include "tensor/arithmetic.h"

#include <math.h>

sg_dtype sg_dtype_common(sg_dtype a, sg_dtype b) {
    if (a == b) return a;
    if (sg_dtype_is_float(a) != sg_dtype_is_float(b)) return sg_dtype_is_float(a) ? a : b;
    if (!sg_dtype_is_float(a)) return SG_INT64;
    return a == SG_FLOAT64 || b == SG_FLOAT64 ? SG_FLOAT64 : SG_FLOAT32;
}

static sg_dtype as_float(sg_dtype dtype) { return sg_dtype_is_float(dtype) ? dtype : SG_FLOAT64; }

static sg_status hand_over(sg_status status, sg_tensor *result, sg_tensor **out) {
    if (status == SG_OK)
        *out = result;
    else
        sg_tensor_free(result);
    return status;
}

/* An operand's place in the walk over the result's elements. */
typedef struct {
    size_t index;
    size_t strides[SG_MOST_RANK]; /* By the result's axes; 0 where the operand is repeated. */
} operand;

/* Widens `result`, which has the greater rank, to cover `shape`. */
static bool broadcast(const sg_shape *shape, sg_shape *result, operand *walk) {
    size_t stride = 1;
    for (uint32_t back = 1; back <= shape->rank; back++) {
        int64_t size = shape->sizes[shape->rank - back];
        uint32_t axis = result->rank - back;
        if (size == 1) continue;
        if (result->sizes[axis] != 1 && result->sizes[axis] != size) return false;
        result->sizes[axis] = size;
        walk->strides[axis] = stride;
        stride *= (size_t)size;
    }
    return true;
}

static void advance(const sg_shape *shape, int64_t *position, operand *a, operand *b) {
    for (uint32_t axis = shape->rank; axis-- > 0;) {
        a->index += a->strides[axis];
        b->index += b->strides[axis];
        if (++position[axis] < shape->sizes[axis]) return;
        a->index -= a->strides[axis] * (size_t)position[axis];
        b->index -= b->strides[axis] * (size_t)position[axis];
        position[axis] = 0;
    }
}

static double apply_to_floats(sg_operation operation, double a, double b) {
    if (operation == SG_ADD) return a + b;
    if (operation == SG_SUBTRACT) return a - b;
    return operation == SG_MULTIPLY ? a * b : a / b;
}

/* Gives false if the magnitude needs more than 64 bits. */
static bool apply_to_integers(sg_operation operation, sg_element a, sg_element b, sg_element *out) {
    if (operation == SG_MULTIPLY) {
        *out = (sg_element){.is_negative = a.is_negative != b.is_negative};
        return !__builtin_mul_overflow(a.magnitude, b.magnitude, &out->magnitude);
    }
    if (operation == SG_SUBTRACT) b.is_negative = !b.is_negative;
    *out = a.magnitude > b.magnitude ? a : b;
    uint64_t smaller = a.magnitude > b.magnitude ? b.magnitude : a.magnitude;
    if (a.is_negative == b.is_negative)
        return !__builtin_add_overflow(out->magnitude, smaller, &out->magnitude);
    out->magnitude -= smaller;
    return true;
}

static sg_element apply(sg_operation operation, sg_dtype dtype, sg_element a, sg_element b) {
    sg_element exact;
    if (!sg_dtype_is_float(dtype) && apply_to_integers(operation, a, b, &exact)) return exact;
    double real = apply_to_floats(operation, sg_element_to_double(a), sg_element_to_double(b));
    /* Rounding must not bring an integer that has overflowed back into range. */
    return sg_element_of_real(sg_dtype_is_float(dtype) ? real
                                                       : copysign(fmax(fabs(real), 0x1p64), real));
}

sg_status sg_tensor_combine(sg_operation operation, const sg_tensor *a, const sg_tensor *b,
                            sg_dtype dtype, sg_tensor **out, sg_error *err) {
    sg_shape shape = {.rank = a->shape.rank > b->shape.rank ? a->shape.rank : b->shape.rank};
    for (uint32_t axis = 0; axis < shape.rank; axis++) shape.sizes[axis] = 1;
    operand left = {0}, right = {0};
    if (!broadcast(&a->shape, &shape, &left) || !broadcast(&b->shape, &shape, &right))
        return SG_FAIL(err, SG_ERR_INVALID, "cannot broadcast the shapes %s and %s",
                       sg_shape_show(&a->shape).text, sg_shape_show(&b->shape).text);
    sg_tensor *result;
    SG_TRY(sg_tensor_new(operation == SG_DIVIDE ? as_float(dtype) : dtype, &shape, &result, err));
    int64_t position[SG_MOST_RANK] = {0};
    sg_status status = SG_OK;
    for (size_t i = 0; status == SG_OK && i < result->count; i++) {
        sg_element x = sg_tensor_get(a, left.index), y = sg_tensor_get(b, right.index);
        status = sg_tensor_set(result, i, apply(operation, result->dtype, x, y), err);
        advance(&shape, position, &left, &right);
    }
    return hand_over(status, result, out);
}

static sg_status map(const sg_tensor *tensor, sg_element (*change)(sg_element), sg_dtype dtype,
                     sg_tensor **out, sg_error *err) {
    sg_tensor *result;
    SG_TRY(sg_tensor_new(dtype, &tensor->shape, &result, err));
    sg_status status = SG_OK;
    for (size_t i = 0; status == SG_OK && i < result->count; i++)
        status = sg_tensor_set(result, i, change(sg_tensor_get(tensor, i)), err);
    return hand_over(status, result, out);
}

static sg_element unchanged(sg_element value) { return value; }

static sg_element root(sg_element value) {
    return sg_element_of_real(sqrt(sg_element_to_double(value)));
}

sg_status sg_tensor_convert(const sg_tensor *tensor, sg_dtype dtype, sg_tensor **out,
                            sg_error *err) {
    return map(tensor, unchanged, dtype, out, err);
}

sg_status sg_tensor_sqrt(const sg_tensor *tensor, sg_tensor **out, sg_error *err) {
    return map(tensor, root, as_float(tensor->dtype), out, err);
}
