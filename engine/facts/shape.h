/* Facts, and shapes as one kind of them. A fact is a number, so that a graph's facts are plain
 * arrays, and equal facts are equal numbers throughout a pool. */
#ifndef SG_SHAPE_H
#define SG_SHAPE_H

#include "graph/graph.h"

/* An sg_kind, a type, or a shape of the pool. 0 means that nothing is known. A function that makes
 * one gives SG_NONE if memory runs out. */
typedef uint32_t sg_fact;

/* A type is an sg_dtype. That of a container may have the sg_dtype of its items above that. */
enum { SG_ITEM_SHIFT = 8 };

static inline sg_fact sg_type_fact(sg_dtype dtype, sg_dtype item) {
    return (sg_fact)dtype | (sg_fact)item << SG_ITEM_SHIFT;
}

static inline sg_dtype sg_fact_dtype(sg_fact type) { return (sg_dtype)(uint8_t)type; }
static inline sg_dtype sg_fact_item(sg_fact type) { return (sg_dtype)(type >> SG_ITEM_SHIFT); }

/* Floats matter to shapes only as scales and limits. More would be weights, which would make each
 * layer's facts differ from the last one's. */
enum { SG_MOST_ELEMENTS = 64, SG_MOST_REAL_ELEMENTS = 8 };

#define SG_SIZE_FIXED SG_NONE
#define SG_SIZE_UNKNOWN (SG_NONE - 1)
#define SG_SIZE_REAL (SG_NONE - 2) /* An element whose `number` has the bits of a double. */

/* A size that is not fixed is a text, and sizes of one text are equal. The text is a name, unless
 * it starts with this mark. Then it is an expression, which only the rules look into. */
#define SG_EXPRESSION_MARK "\1="

typedef struct __attribute__((packed)) {
    int64_t number; /* 0 if it has a text. */
    uint32_t text;  /* A string of the pool, or one of the three marks above. */
} sg_size;

/* A small tensor may also have its elements, in row-major order. They are sizes too, which is how
 * the operand of a reshape comes to be known. */
typedef struct {
    const sg_size *sizes, *elements; /* The second is NULL if they are not known. */
    uint32_t rank, element_count;
    sg_dtype dtype; /* That of the elements. */
} sg_shape_view;

static inline uint32_t sg_most_elements(sg_dtype dtype) {
    /* The first fits no `number`, and no kernel computes in four bits. */
    if (dtype == SG_UINT64 || sg_dtype_bits(dtype) < 8 || !sg_dtype_fits_tensor(dtype)) return 0;
    return sg_dtype_is_float(dtype) ? SG_MOST_REAL_ELEMENTS : SG_MOST_ELEMENTS;
}

static inline sg_size sg_real_element(double real) {
    int64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return (sg_size){bits, SG_SIZE_REAL};
}

static inline double sg_element_real(sg_size element) {
    int64_t bits = element.number;
    double real;
    memcpy(&real, &bits, sizeof real);
    return real;
}

static inline sg_size sg_size_of(int64_t number) { return (sg_size){number, SG_SIZE_FIXED}; }
static inline sg_size sg_unknown_size(void) { return (sg_size){0, SG_SIZE_UNKNOWN}; }
static inline bool sg_size_is_fixed(sg_size size) { return size.text == SG_SIZE_FIXED; }

/* No text, and "?", give the unknown size. This gives false if memory runs out. */
bool sg_size_named(sg_pool *pool, sg_text text, sg_size *size);

bool sg_size_is_expression(const sg_pool *pool, sg_size size);

/* The name, or the expression without its mark. The size must have a text. */
sg_text sg_size_text(const sg_pool *pool, sg_size size);

sg_fact sg_shape_intern(sg_pool *pool, sg_shape_view shape);
sg_fact sg_shape_of_type(sg_pool *pool, const sg_type *type);

/* The functions below take only shapes that are known. A view lasts as long as its pool. */
sg_shape_view sg_shape_open(const sg_pool *pool, sg_fact shape);

bool sg_shape_is_fixed(sg_shape_view shape);

/* The size of a tensor, or NaN if that is not known. Either argument may be 0. */
double sg_fact_bytes(const sg_pool *pool, sg_fact fact, sg_dtype dtype);

/* Whether it is of use to a caller: it is fixed, or its format has a way to say that it is not. */
bool sg_shape_is_whole(const sg_pool *pool, sg_shape_view shape);

bool sg_shapes_have_same_sizes(sg_shape_view a, sg_shape_view b);

/* False if they differ in rank, or in a size that both have fixed. */
bool sg_shapes_may_be_equal(sg_shape_view a, sg_shape_view b);

/* For two shapes that may be equal: of each size, the spelling that says more, and `a`'s if neither
 * does. A name counts for more than an expression. It has `a`'s elements. */
sg_fact sg_shapes_join(sg_pool *pool, sg_shape_view a, sg_shape_view b);

typedef struct {
    char text[320];
} sg_fact_text;

/* Such as "(batch, 3, ?)", for messages. */
sg_fact_text sg_shape_view_show(const sg_pool *pool, sg_shape_view shape);

#endif
