/* The types of values, and single elements to and from their bytes. */
#ifndef SG_DTYPE_H
#define SG_DTYPE_H

#include <stdint.h>

#include "support/text.h"

/* Floats come first, from the narrowest to the widest. */
typedef enum {
    SG_DTYPE_UNKNOWN,
    SG_BFLOAT16,
    SG_FLOAT16,
    SG_FLOAT32,
    SG_FLOAT64,
    SG_BOOL,
    SG_INT8,
    SG_UINT8,
    SG_INT16,
    SG_UINT16,
    SG_INT32,
    SG_UINT32,
    SG_INT64,
    SG_UINT64,
    SG_INT4, /* These two have two elements in a byte, the first in its low half. */
    SG_UINT4,

    /* A value may have these types, but no sg_tensor does. */
    SG_STRING,
    SG_COMPLEX64,
    SG_COMPLEX128,
    SG_FLOAT8E4M3FN,
    SG_FLOAT8E4M3FNUZ,
    SG_FLOAT8E5M2,
    SG_FLOAT8E5M2FNUZ,
    SG_FLOAT8E8M0,
    SG_FLOAT6E2M3,
    SG_FLOAT6E3M2,
    SG_FLOAT4E2M1,
    SG_INT2,
    SG_UINT2,
    SG_SCALAR, /* A number or a boolean that is in no tensor. */

    /* These hold other values, and have no shape. */
    SG_SEQUENCE,
    SG_MAP,
    SG_OPTIONAL,
    SG_RESOURCE,
    SG_VARIANT,
    SG_DTYPE_COUNT
} sg_dtype;

/* Holds an element of any type exactly: a float in `real`, an integer as a sign and a magnitude. */
typedef struct {
    bool is_real;
    bool is_negative; /* Only an integer has it. */
    union {
        double real;
        uint64_t magnitude;
    };
} sg_element;

static inline sg_element sg_element_of_real(double real) {
    return (sg_element){.is_real = true, .real = real};
}

static inline sg_element sg_element_of_integer(int64_t number) {
    uint64_t bits = (uint64_t)number;
    return (sg_element){.is_negative = number < 0, .magnitude = number < 0 ? -bits : bits};
}

/* The nearest. */
static inline double sg_element_to_double(sg_element element) {
    if (element.is_real) return element.real;
    return element.is_negative ? -(double)element.magnitude : (double)element.magnitude;
}

/* Gives false for a float, and for an integer that is too large. */
static inline bool sg_element_to_int64(sg_element element, int64_t *out) {
    if (element.is_real || element.magnitude > (uint64_t)INT64_MAX + element.is_negative)
        return false;
    *out = (int64_t)(element.is_negative ? -element.magnitude : element.magnitude);
    return true;
}

const char *sg_dtype_name(sg_dtype dtype); /* NULL for the unknown one. */
sg_dtype sg_dtype_find(sg_text name);
unsigned sg_dtype_bits(sg_dtype dtype); /* 0 if its elements have no fixed size. */

static inline bool sg_dtype_fits_tensor(sg_dtype dtype) {
    return dtype != SG_DTYPE_UNKNOWN && dtype < SG_STRING;
}

static inline bool sg_dtype_is_container(sg_dtype dtype) { return dtype >= SG_SEQUENCE; }

/* The rest are for the types that fit a tensor. */

/* The bytes that so many elements take. */
static inline size_t sg_dtype_bytes(sg_dtype dtype, size_t count) {
    unsigned bits = sg_dtype_bits(dtype);
    return bits < 8 ? (count + 1) / 2 : count * (bits / 8);
}

/* The byte in which an element starts. */
static inline size_t sg_element_offset(sg_dtype dtype, size_t index) {
    return sg_dtype_bytes(dtype, index + 1) - sg_dtype_bytes(dtype, 1);
}

static inline bool sg_dtype_is_float(sg_dtype dtype) {
    return dtype >= SG_BFLOAT16 && dtype <= SG_FLOAT64;
}

/* `bytes` is where the element of that index starts. It need not be aligned. */
sg_element sg_element_read(sg_dtype dtype, const char *bytes, size_t index);

/* A float is rounded to the nearest, and an integer towards zero. Gives false if an integer type
 * cannot hold the result. */
bool sg_element_write(sg_dtype dtype, char *bytes, size_t index, sg_element value);

#endif
