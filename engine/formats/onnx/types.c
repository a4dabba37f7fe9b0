/* The types of values, to and from the fields of a ValueInfoProto. */
#include "formats/onnx/tensors.h"
#include "formats/onnx/writer.h"

static void read_shape(sg_text shape, sg_type *type) {
    type->has_shape = shape.bytes != NULL;
    for (sg_field size; type->has_shape && sg_wire_next(&shape, &size);) {
        if (size.tag != SHAPE_SIZE) continue;
        type->has_shape = type->shape.rank < SG_MOST_RANK;
        if (!type->has_shape) return;
        sg_field value = sg_wire_find(size.content, SIZE_VALUE);
        type->symbols[type->shape.rank] = sg_wire_find(size.content, SIZE_SYMBOL).content;
        type->shape.sizes[type->shape.rank++] = value.tag ? (int64_t)value.number : -1;
    }
}

static sg_dtype read_element(sg_text tensor_type) {
    return sg_format_dtype(&sg_onnx_format, sg_wire_find(tensor_type, TENSOR_TYPE_ELEMENT).number);
}

static sg_type read_container(sg_dtype dtype, sg_text container) {
    sg_text item = sg_wire_find(container, CONTAINER_ITEM).content;
    return (sg_type){dtype, .item = read_element(sg_wire_find(item, TYPE_TENSOR).content)};
}

sg_type sg_onnx_read_type(sg_text declaration) {
    sg_type type = {0};
    sg_text kinds = sg_wire_find(declaration, VALUE_TYPE).content;
    for (sg_field kind; sg_wire_next(&kinds, &kind);) {
        if (kind.tag == TYPE_SEQUENCE) return read_container(SG_SEQUENCE, kind.content);
        if (kind.tag == TYPE_MAP) return (sg_type){.dtype = SG_MAP};
        if (kind.tag == TYPE_OPTIONAL) return read_container(SG_OPTIONAL, kind.content);
        if (kind.tag != TYPE_TENSOR) continue;
        type.dtype = read_element(kind.content);
        read_shape(sg_wire_find(kind.content, TENSOR_TYPE_SHAPE).content, &type);
        break;
    }
    return type;
}

static void put_shape(sg_message *message, const sg_type *type) {
    sg_opening shape = sg_put_open(message, TENSOR_TYPE_SHAPE);
    for (uint32_t axis = 0; axis < type->shape.rank; axis++) {
        sg_opening size = sg_put_open(message, SHAPE_SIZE);
        if (type->shape.sizes[axis] >= 0)
            sg_put_number(message, SIZE_VALUE, (uint64_t)type->shape.sizes[axis]);
        else if (type->symbols[axis].length)
            sg_put_text(message, SIZE_SYMBOL, type->symbols[axis]);
        sg_put_close(message, size);
    }
    sg_put_close(message, shape);
}

static void put_tensor_type(sg_message *message, sg_dtype dtype, const sg_type *type) {
    sg_opening opening = sg_put_open(message, TYPE_TENSOR);
    if (dtype)
        sg_put_number(message, TENSOR_TYPE_ELEMENT, sg_format_dtype_code(&sg_onnx_format, dtype));
    if (type->has_shape) put_shape(message, type);
    sg_put_close(message, opening);
}

static void put_container_type(sg_message *message, const sg_type *type) {
    uint32_t tag = type->dtype == SG_SEQUENCE ? TYPE_SEQUENCE : TYPE_OPTIONAL;
    sg_opening outer = sg_put_open(message, tag), inner = sg_put_open(message, CONTAINER_ITEM);
    put_tensor_type(message, type->item, type);
    sg_put_close(message, inner);
    sg_put_close(message, outer);
}

void sg_onnx_put_type(sg_message *message, const sg_type *type) {
    /* ONNX Runtime infers a type that is missing, but refuses one that is empty. */
    if (!type->dtype && !type->has_shape) return;
    sg_opening opening = sg_put_open(message, VALUE_TYPE);
    if (type->item)
        put_container_type(message, type);
    else
        put_tensor_type(message, type->dtype, type);
    sg_put_close(message, opening);
}

bool sg_onnx_weight_is_overridable(const sg_graph *graph, uint32_t value, sg_type *declared) {
    sg_stated stated = sg_value_stated(graph, value);
    if (!sg_onnx_is_overridable(graph->pool, stated)) return false;
    *declared = sg_onnx_read_type(stated.declaration);
    return true;
}

/* A weight has the last word, even where the file lists it among the inputs too. */
sg_type sg_onnx_declared_type(const sg_graph *graph, uint32_t value) {
    sg_stated stated = sg_value_stated(graph, value);
    if (stated.weight) return (sg_type){stated.weight->dtype, true, .shape = stated.weight->shape};
    if (stated.stored_weight.bytes) return sg_onnx_stored_tensors.type_of(stated.stored_weight);
    return sg_onnx_read_type(stated.declaration);
}

void sg_onnx_encode_type(const sg_type *type, sg_text old, sg_sink *sink) {
    (void)old;
    sg_message message = {0};
    sg_onnx_put_type(&message, type);
    sg_message_finish(&message, sink);
}
