#include "tensor/dtype.h"

#include <math.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "weights are used as they lie in files");

static const struct {
    const char *name;
    unsigned bits;
    int64_t least; /* These two are for integers. */
    uint64_t most;
} dtypes[SG_DTYPE_COUNT] = {
    [SG_BFLOAT16] = {.name = "bfloat16", .bits = 16},
    [SG_FLOAT16] = {.name = "float16", .bits = 16},
    [SG_FLOAT32] = {.name = "float32", .bits = 32},
    [SG_FLOAT64] = {.name = "float64", .bits = 64},
    [SG_BOOL] = {"bool", 8, 0, 1},
    [SG_INT8] = {"int8", 8, INT8_MIN, INT8_MAX},
    [SG_UINT8] = {"uint8", 8, 0, UINT8_MAX},
    [SG_INT16] = {"int16", 16, INT16_MIN, INT16_MAX},
    [SG_UINT16] = {"uint16", 16, 0, UINT16_MAX},
    [SG_INT32] = {"int32", 32, INT32_MIN, INT32_MAX},
    [SG_UINT32] = {"uint32", 32, 0, UINT32_MAX},
    [SG_INT64] = {"int64", 64, INT64_MIN, INT64_MAX},
    [SG_UINT64] = {"uint64", 64, 0, UINT64_MAX},
    [SG_INT4] = {"int4", 4, -8, 7},
    [SG_UINT4] = {"uint4", 4, 0, 15},
    [SG_STRING] = {.name = "string"},
    [SG_COMPLEX64] = {.name = "complex64", .bits = 64},
    [SG_COMPLEX128] = {.name = "complex128", .bits = 128},
    [SG_FLOAT8E4M3FN] = {.name = "float8e4m3fn", .bits = 8},
    [SG_FLOAT8E4M3FNUZ] = {.name = "float8e4m3fnuz", .bits = 8},
    [SG_FLOAT8E5M2] = {.name = "float8e5m2", .bits = 8},
    [SG_FLOAT8E5M2FNUZ] = {.name = "float8e5m2fnuz", .bits = 8},
    [SG_FLOAT8E8M0] = {.name = "float8e8m0", .bits = 8},
    [SG_FLOAT6E2M3] = {.name = "float6e2m3", .bits = 6},
    [SG_FLOAT6E3M2] = {.name = "float6e3m2", .bits = 6},
    [SG_FLOAT4E2M1] = {.name = "float4e2m1", .bits = 4},
    [SG_INT2] = {.name = "int2", .bits = 2},
    [SG_UINT2] = {.name = "uint2", .bits = 2},
    [SG_SCALAR] = {.name = "scalar", .bits = 64},
    [SG_SEQUENCE] = {.name = "sequence"},
    [SG_MAP] = {.name = "map"},
    [SG_OPTIONAL] = {.name = "optional"},
    [SG_RESOURCE] = {.name = "resource"},
    [SG_VARIANT] = {.name = "variant"},
};

const char *sg_dtype_name(sg_dtype dtype) { return dtypes[dtype].name; }

unsigned sg_dtype_bits(sg_dtype dtype) { return dtypes[dtype].bits; }

sg_dtype sg_dtype_find(sg_text name) {
    for (sg_dtype dtype = SG_DTYPE_UNKNOWN + 1; dtype < SG_DTYPE_COUNT; dtype++)
        if (sg_text_is(name, dtypes[dtype].name)) return dtype;
    return SG_DTYPE_UNKNOWN;
}

/* The two 16-bit floats differ only in how they share 15 bits between exponent and fraction. */
enum { SIGN_BIT = 0x8000 };

typedef struct {
    int fraction_bits, least_exponent, infinity;
} short_float;

static short_float layout_of(sg_dtype dtype) {
    return dtype == SG_FLOAT16 ? (short_float){10, -14, 0x7C00} : (short_float){7, -126, 0x7F80};
}

static double read_short_float(short_float layout, int bits) {
    int magnitude = bits & ~SIGN_BIT, exponent = magnitude >> layout.fraction_bits;
    int steps = exponent ? exponent - 1 : 0; /* The first two exponents have the same spacing. */
    double value = ldexp(magnitude - (steps << layout.fraction_bits),
                         steps + layout.least_exponent - layout.fraction_bits);
    if (magnitude >= layout.infinity) value = magnitude == layout.infinity ? INFINITY : NAN;
    return bits & SIGN_BIT ? -value : value;
}

static int write_short_float(short_float layout, double value) {
    int sign = signbit(value) ? SIGN_BIT : 0;
    if (isnan(value)) return layout.infinity | 1 << (layout.fraction_bits - 1);
    if (isinf(value)) return sign | layout.infinity;
    int exponent = ilogb(fmax(fabs(value), ldexp(1, layout.least_exponent)));
    /* A fraction that rounds up carries into the exponent, and from the largest into infinity. */
    int magnitude = ((exponent - layout.least_exponent) << layout.fraction_bits) +
                    (int)nearbyint(ldexp(fabs(value), layout.fraction_bits - exponent));
    return sign | (magnitude < layout.infinity ? magnitude : layout.infinity);
}

typedef union {
    float float32;
    double float64;
    uint64_t bits;
} element_bytes;

sg_element sg_element_read(sg_dtype dtype, const char *bytes, size_t index) {
    element_bytes element = {.bits = 0};
    memcpy(&element, bytes, sg_dtype_bytes(dtype, 1));
    if (dtypes[dtype].bits == 4) element.bits = element.bits >> index % 2 * 4 & 0xF;
    if (dtype == SG_FLOAT32) return sg_element_of_real(element.float32);
    if (dtype == SG_FLOAT64) return sg_element_of_real(element.float64);
    if (sg_dtype_is_float(dtype))
        return sg_element_of_real(read_short_float(layout_of(dtype), (int)element.bits));
    if (dtype == SG_BOOL) return sg_element_of_integer(element.bits != 0);
    if (element.bits <= dtypes[dtype].most) return (sg_element){.magnitude = element.bits};
    return sg_element_of_integer((int64_t)(element.bits | (uint64_t)dtypes[dtype].least));
}

/* By way of a double, a large integer would be rounded twice. */
static float to_float(sg_element value) {
    if (value.is_real) return (float)value.real;
    return value.is_negative ? -(float)value.magnitude : (float)value.magnitude;
}

static bool to_integer(sg_dtype dtype, sg_element value, uint64_t *bits) {
    if (value.is_real) {
        if (!(fabs(value.real) < 0x1p64)) return false;
        value =
            (sg_element){.is_negative = value.real < 0, .magnitude = (uint64_t)fabs(value.real)};
    }
    *bits = value.is_negative ? -value.magnitude : value.magnitude;
    return value.magnitude <=
           (value.is_negative ? -(uint64_t)dtypes[dtype].least : dtypes[dtype].most);
}

bool sg_element_write(sg_dtype dtype, char *bytes, size_t index, sg_element value) {
    element_bytes element;
    if (dtype == SG_FLOAT32)
        element.float32 = to_float(value);
    else if (dtype == SG_FLOAT64)
        element.float64 = sg_element_to_double(value);
    else if (sg_dtype_is_float(dtype))
        element.bits = (uint64_t)write_short_float(layout_of(dtype), sg_element_to_double(value));
    else if (dtype == SG_BOOL)
        element.bits = sg_element_to_double(value) != 0;
    else if (!to_integer(dtype, value, &element.bits))
        return false;
    if (dtypes[dtype].bits == 4) {
        unsigned shift = index % 2 * 4, other_half = (unsigned char)*bytes & 0xF0U >> shift;
        element.bits = other_half | (element.bits & 0xF) << shift;
    }
    memcpy(bytes, &element, sg_dtype_bytes(dtype, 1));
    return true;
}
