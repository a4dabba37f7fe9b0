/* Facts, and shapes as one kind of them. A fact is a number, so that a graph's facts are plain
 * arrays, and equal facts are equal numbers throughout a pool. */
#ifndef SG_SHAPE_H
#define SG_SHAPE_H

#include "graph/graph.h"

/* An sg_kind, an sg_dtype, or a shape of the pool. 0 means that nothing is known. A function that
 * makes one gives SG_NONE if memory runs out. */
typedef uint32_t sg_fact;

enum { SG_MOST_ELEMENTS = 64 };

#define SG_SIZE_FIXED SG_NONE
#define SG_SIZE_UNKNOWN (SG_NONE - 1)

/* A size that is not fixed is a text, and sizes of one text are equal. Nothing here looks into the
 * text, so it may as well be an expression as a name. */
typedef struct __attribute__((packed)) {
    int64_t number; /* 0 unless it is fixed. */
    uint32_t text;  /* A string of the pool, or one of the two marks above. */
} sg_size;

/* A short list of integers may also have its elements, which are sizes too. That is how the operand
 * of a reshape comes to be known. */
typedef struct {
    const sg_size *sizes, *elements; /* The second is NULL if they are not known. */
    uint32_t rank, element_count;
} sg_shape_view;

static inline sg_size sg_size_of(int64_t number) { return (sg_size){number, SG_SIZE_FIXED}; }
static inline sg_size sg_unknown_size(void) { return (sg_size){0, SG_SIZE_UNKNOWN}; }
static inline bool sg_size_is_fixed(sg_size size) { return size.text == SG_SIZE_FIXED; }

/* No text, and "?", give the unknown size. This gives false if memory runs out. */
bool sg_size_named(sg_pool *pool, sg_text text, sg_size *size);

sg_fact sg_shape_intern(sg_pool *pool, sg_shape_view shape);
sg_fact sg_shape_of_type(sg_pool *pool, const sg_type *type);

/* The functions below take only shapes that are known. A view lasts as long as its pool. */
sg_shape_view sg_shape_open(const sg_pool *pool, sg_fact shape);

bool sg_shape_is_fixed(sg_shape_view shape);

/* Whether it is of use to a caller: it is fixed, or its format has a way to say that it is not. */
bool sg_shape_is_whole(const sg_pool *pool, sg_shape_view shape);

bool sg_shapes_have_same_sizes(sg_shape_view a, sg_shape_view b);

/* False if they differ in rank, or in a size that both have fixed. */
bool sg_shapes_may_be_equal(sg_shape_view a, sg_shape_view b);

/* For two shapes that may be equal: of each size, the spelling that says more, and `a`'s if neither
 * does. It has `a`'s elements. */
sg_fact sg_shapes_join(sg_pool *pool, sg_shape_view a, sg_shape_view b);

typedef struct {
    char text[320];
} sg_fact_text;

/* Such as "(batch, 3, ?)", for messages. */
sg_fact_text sg_shape_view_show(const sg_pool *pool, sg_shape_view shape);

#endif
