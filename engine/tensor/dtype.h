/* The types of a tensor's elements, and single elements to and from their bytes. */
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
    SG_DTYPE_COUNT
} sg_dtype;

/* Holds an element of any type exactly. */
typedef long double sg_element;

const char *sg_dtype_name(sg_dtype dtype); /* NULL for the unknown one. */
sg_dtype sg_dtype_find(sg_text name);
size_t sg_dtype_size(sg_dtype dtype);

static inline bool sg_dtype_is_float(sg_dtype dtype) {
    return dtype >= SG_BFLOAT16 && dtype <= SG_FLOAT64;
}

/* `bytes` need not be aligned. */
sg_element sg_element_read(sg_dtype dtype, const char *bytes);

/* A float is rounded to the nearest, and an integer towards zero. Gives false if an integer type
 * cannot hold the result. */
bool sg_element_write(sg_dtype dtype, char *bytes, sg_element value);

#endif
