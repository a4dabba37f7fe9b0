#include "facts/stated.h"

#include "facts/symbols.h"

static sg_claim claim_of(const sg_graph *graph, uint32_t value) {
    sg_stated stated = sg_value_stated(graph, value);
    return (sg_claim){stated.assumed.dtype ? stated.assumed.dtype : stated.recorded.dtype,
                      stated.assumed.shape ? stated.assumed.shape : stated.recorded.shape};
}

static sg_type declared_type(const sg_graph *graph, uint32_t value) {
    return graph->pool->format->declared_type(graph, value);
}

static void name_input(const sg_graph *graph, uint32_t value, sg_error *err) {
    sg_text name = sg_node_name_text(graph, sg_value_node(graph, value));
    sg_error_prefix(err, "input '%.*s'", SG_SHOWN(name));
}

static sg_fact_text show(const sg_pool *pool, sg_fact shape) {
    return sg_shape_view_show(pool, sg_shape_open(pool, shape));
}

static bool may_be_equal(const sg_pool *pool, sg_fact a, sg_fact b) {
    return !a || !b || sg_shapes_may_be_equal(sg_shape_open(pool, a), sg_shape_open(pool, b));
}

static sg_status check_claims(const sg_graph *graph, uint32_t value, sg_error *err) {
    sg_pool *pool = graph->pool;
    sg_claim claim = claim_of(graph, value);
    if (!pool->format->enforces_declarations || !(claim.dtype || claim.shape)) return SG_OK;
    sg_type declared = declared_type(graph, value);
    sg_fact shape = sg_shape_of_type(pool, &declared);
    if (shape == SG_NONE) return SG_OUT_OF_MEMORY(err);
    if (!may_be_equal(pool, claim.shape, shape))
        return SG_FAIL(err, SG_ERR_INVALID, "expected a shape that fits the model's %s, got %s",
                       show(pool, shape).text, show(pool, claim.shape).text);
    if (claim.dtype && declared.dtype && claim.dtype != declared.dtype)
        return SG_FAIL(err, SG_ERR_INVALID, "expected the model's type %s, got %s",
                       sg_dtype_name(declared.dtype), sg_dtype_name(claim.dtype));
    return SG_OK;
}

sg_status sg_stated_check_claims(const sg_graph *graph, uint32_t value, sg_error *err) {
    sg_status status = check_claims(graph, value, err);
    if (status == SG_ERR_INVALID) name_input(graph, value, err);
    return status;
}

/* Where a rule has left a size open, it depends on data. A file that has an input's symbol there
 * says no more than that, so the input's size does not count for it. */
static void bind_symbols(const sg_pool *pool, sg_aspect aspect, bool is_inferred, sg_type *type) {
    if (aspect == SG_FILE_SHAPE || !pool->facts.has_claimed_shapes) return;
    for (uint32_t axis = 0; axis < type->shape.rank; axis++) {
        if (type->shape.sizes[axis] >= 0) continue;
        sg_symbol symbol = sg_symbols_find(pool, type->symbols[axis]);
        if (is_inferred && symbol.is_of_input) continue;
        type->shape.sizes[axis] = aspect == SG_CERTAIN_SHAPE ? symbol.assumed : symbol.claimed;
    }
}

static sg_fact claimed_shape(const sg_graph *graph, uint32_t value, sg_aspect aspect) {
    if (aspect == SG_CERTAIN_SHAPE) return sg_value_stated(graph, value).assumed.shape;
    return aspect == SG_SHAPE ? claim_of(graph, value).shape : 0;
}

static sg_fact complete_shape(const sg_graph *graph, uint32_t value, sg_aspect aspect,
                              sg_fact inferred) {
    sg_pool *pool = graph->pool;
    sg_fact claimed = claimed_shape(graph, value, aspect);
    if (claimed) { /* The inferred one may have elements as well. */
        bool agrees = inferred && sg_shapes_have_same_sizes(sg_shape_open(pool, claimed),
                                                            sg_shape_open(pool, inferred));
        return agrees ? inferred : claimed;
    }
    sg_type type = declared_type(graph, value);
    bind_symbols(pool, aspect, inferred != 0, &type);
    sg_fact declared = sg_shape_of_type(pool, &type);
    if (!inferred || declared == SG_NONE) return declared;
    if (!declared || declared == inferred) return inferred;
    sg_shape_view own = sg_shape_open(pool, inferred);
    if (own.rank != type.shape.rank) return inferred;
    return sg_shapes_join(pool, own, sg_shape_open(pool, declared));
}

static sg_fact declared_dtype(const sg_graph *graph, uint32_t value) {
    sg_type type = declared_type(graph, value);
    return sg_type_fact(type.dtype, type.item);
}

sg_fact sg_stated_complete(const sg_graph *graph, uint32_t value, sg_aspect aspect,
                           sg_fact inferred) {
    if (graph->values.items[value].stated == SG_NONE) return inferred;
    if (aspect == SG_CERTAIN_SHAPE && !graph->pool->format->has_certain_declarations)
        return inferred;
    if (aspect != SG_DTYPE) return complete_shape(graph, value, aspect, inferred);
    sg_dtype claimed = claim_of(graph, value).dtype;
    if (claimed) return claimed;
    if (inferred && !sg_dtype_is_container(sg_fact_dtype(inferred))) return inferred;
    sg_fact declared = declared_dtype(graph, value);
    return !inferred || sg_fact_dtype(declared) == inferred ? declared : inferred;
}

static bool may_have_elements(const sg_type *type) {
    uint32_t most = sg_most_elements(type->dtype);
    return most && sg_shape_count(&type->shape) <= most;
}

static sg_status add_elements(sg_pool *pool, sg_stated stated, sg_fact *shape, sg_error *err) {
    sg_tensor *weight = sg_tensor_share(stated.weight);
    if (!weight)
        SG_TRY(pool->format->stored_tensors->read(pool, stated.stored_weight, &weight, err));
    if (!weight) return SG_OK;
    sg_size elements[SG_MOST_ELEMENTS];
    sg_shape_view view = sg_shape_open(pool, *shape);
    for (; view.element_count < weight->count; view.element_count++) {
        sg_element element = sg_tensor_get(weight, view.element_count);
        int64_t number;
        elements[view.element_count] = sg_element_to_int64(element, &number)
                                           ? sg_size_of(number)
                                           : sg_real_element(element.real);
    }
    view.elements = elements;
    view.dtype = weight->dtype;
    sg_tensor_free(weight);
    *shape = sg_shape_intern(pool, view);
    return *shape == SG_NONE ? SG_OUT_OF_MEMORY(err) : SG_OK;
}

static sg_type type_of_weight(const sg_pool *pool, sg_stated stated) {
    if (stated.weight) return (sg_type){stated.weight->dtype, true, .shape = stated.weight->shape};
    return pool->format->stored_tensors->type_of(stated.stored_weight);
}

/* A weight must agree with whatever else is said. */
static sg_status seed_shape(const sg_graph *graph, uint32_t value, sg_aspect aspect, sg_fact *out,
                            sg_error *err) {
    sg_pool *pool = graph->pool;
    sg_stated stated = sg_value_stated(graph, value);
    SG_TRY(check_claims(graph, value, err));
    sg_fact said = *out = complete_shape(graph, value, aspect, 0);
    if (said == SG_NONE) return SG_OUT_OF_MEMORY(err);
    if (!sg_stated_has_weight(stated)) return SG_OK;
    sg_type weight = type_of_weight(pool, stated);
    bool is_open = aspect == SG_CERTAIN_SHAPE && pool->format->is_overridable &&
                   pool->format->is_overridable(graph, value, &weight);
    if (is_open) bind_symbols(pool, aspect, false, &weight);
    *out = sg_shape_of_type(pool, &weight);
    if (*out == SG_NONE) return SG_OUT_OF_MEMORY(err);
    if (!may_be_equal(pool, said, *out))
        return SG_FAIL(err, SG_ERR_INVALID, "expected its weight to have shape %s, but it has %s",
                       show(pool, said).text, show(pool, *out).text);
    bool has_elements =
        *out && !is_open && pool->format->has_symbolic_sizes && may_have_elements(&weight);
    return has_elements ? add_elements(pool, stated, out, err) : SG_OK;
}

static sg_status seed_dtype(const sg_graph *graph, uint32_t value, sg_fact *out, sg_error *err) {
    const sg_format *format = graph->pool->format;
    sg_claim claim = claim_of(graph, value);
    const sg_tensor *weight = sg_value_stated(graph, value).weight;
    if (claim.dtype && weight && claim.dtype != weight->dtype)
        return SG_FAIL(err, SG_ERR_INVALID, "expected its weight to have type %s, but it has %s",
                       sg_dtype_name(claim.dtype), sg_dtype_name(weight->dtype));
    *out = weight ? weight->dtype : claim.dtype;
    if (!*out) *out = declared_dtype(graph, value);
    if (!*out && claim.shape) *out = format->default_dtype;
    return SG_OK;
}

sg_status sg_stated_seed(const sg_graph *graph, uint32_t value, sg_aspect aspect, sg_fact *out,
                         sg_error *err) {
    sg_status status = aspect == SG_DTYPE ? seed_dtype(graph, value, out, err)
                                          : seed_shape(graph, value, aspect, out, err);
    if (status == SG_ERR_INVALID) name_input(graph, value, err);
    return status;
}

sg_fact sg_stated_default_dtype(const sg_graph *graph, uint32_t value) {
    return declared_type(graph, value).has_shape ? graph->pool->format->default_dtype : 0;
}

bool sg_type_contradicts(const sg_pool *pool, const sg_type *declared, sg_fact dtype,
                         sg_fact shape) {
    if (declared->dtype == SG_OPTIONAL) return false; /* It may stand for what it holds. */
    if (declared->dtype && dtype && declared->dtype != sg_fact_dtype(dtype)) return true;
    if (!declared->has_shape || !shape) return false;
    sg_shape_view view = sg_shape_open(pool, shape);
    if (view.rank != declared->shape.rank) return true;
    for (uint32_t axis = 0; axis < view.rank; axis++)
        if (declared->shape.sizes[axis] >= 0 && sg_size_is_fixed(view.sizes[axis]) &&
            declared->shape.sizes[axis] != view.sizes[axis].number)
            return true;
    return false;
}
