/* Declarations are written as the file had them, but for two faults. ONNX Runtime lets those pass
 * in a flat graph, and refuses them in a function or at a call. The checker refuses a size of -1
 * once it can infer the true one. */
#include "formats/onnx/writer.h"

/* The messages on the way from a ValueInfoProto to a size. */
typedef enum { NO_PART, DECLARATION, TYPE, CONTAINER, TENSOR_TYPE_PART, SHAPE, SIZE } part_kind;

enum { MOST_PART_DEPTH = 32 };

static part_kind inner_part(part_kind outer, uint32_t tag) {
    switch (outer) {
    case DECLARATION:
        return tag == VALUE_TYPE ? TYPE : NO_PART;
    case TYPE:
        if (tag == TYPE_SEQUENCE || tag == TYPE_OPTIONAL) return CONTAINER;
        return tag == TYPE_TENSOR || tag == TYPE_SPARSE ? TENSOR_TYPE_PART : NO_PART;
    case CONTAINER:
        return tag == CONTAINER_ITEM ? TYPE : NO_PART;
    case TENSOR_TYPE_PART:
        return tag == TENSOR_TYPE_SHAPE ? SHAPE : NO_PART;
    case SHAPE:
        return tag == SHAPE_SIZE ? SIZE : NO_PART;
    default:
        return NO_PART;
    }
}

/* Some exporters write -1 for a size that is not known. */
static void put_without_negative_sizes(sg_message *out, part_kind kind, sg_text message,
                                       unsigned depth) {
    for (sg_field field; sg_wire_next(&message, &field);) {
        if (kind == DECLARATION && field.tag == VALUE_NAME) continue;
        if (kind == SIZE && field.tag == SIZE_VALUE && (int64_t)field.number < 0) continue;
        part_kind inner = inner_part(kind, field.tag);
        if (inner == NO_PART || depth == MOST_PART_DEPTH) {
            sg_put_raw(out, field.whole);
            continue;
        }
        sg_opening opening = sg_put_open(out, field.tag);
        put_without_negative_sizes(out, inner, field.content, depth + 1);
        sg_put_close(out, opening);
    }
}

static sg_dtype dtype_of_attr(sg_attrs attrs, uint32_t index) {
    if (attrs.items[index].type == SG_ATTR_STRING) return SG_STRING;
    sg_attr_reader reader = sg_onnx_typed_attrs.open(&attrs, index);
    switch (reader.form.type) {
    case SG_ITEM_FLOAT:
        return SG_FLOAT32;
    case SG_ITEM_INT:
        return SG_INT64;
    case SG_ITEM_STRING:
        return SG_STRING;
    case SG_ITEM_TENSOR:
        return sg_onnx_stored_tensors.type_of(reader.item.text).dtype;
    default:
        return SG_DTYPE_UNKNOWN;
    }
}

/* The type of the Constant that gives the value, through any calls, if one does. */
static sg_dtype constant_dtype(const sg_onnx_writer *writer, const sg_graph *graph,
                               uint32_t value) {
    uint32_t node = sg_value_node(graph, value);
    if (sg_node_fits_body(graph, node)) {
        const sg_graph *body = sg_node_body(graph, node, 0);
        return constant_dtype(writer, body, body->outputs.items[sg_value_index(graph, value)]);
    }
    if (sg_node_is_variable(graph, node) || sg_graph_node(graph, node)->op != writer->constant_op)
        return SG_DTYPE_UNKNOWN;
    sg_attrs attrs = sg_node_attrs(graph, node);
    for (uint32_t i = 0; i < attrs.count; i++)
        if (attrs.items[i].type != SG_ATTR_FOREIGN &&
            sg_text_starts_with(sg_graph_string(graph, attrs.items[i].key), "value"))
            return dtype_of_attr(attrs, i);
    return SG_DTYPE_UNKNOWN;
}

void sg_onnx_put_element_type(sg_onnx_writer *writer, const sg_graph *graph, uint32_t value) {
    sg_type type = sg_onnx_read_type(sg_value_stated(graph, value).declaration);
    sg_dtype dtype = constant_dtype(writer, graph, value);
    sg_onnx_put_type(&writer->message, &(sg_type){.dtype = dtype ? dtype : type.dtype});
}

void sg_onnx_put_declaration(sg_onnx_writer *writer, const sg_graph *graph, uint32_t value,
                             sg_text declaration) {
    sg_dtype dtype =
        writer->has_new_calls ? constant_dtype(writer, graph, value) : SG_DTYPE_UNKNOWN;
    if (dtype) {
        sg_type type = sg_onnx_read_type(declaration);
        if (type.dtype && type.dtype != dtype) {
            type.dtype = dtype;
            sg_onnx_put_type(&writer->message, &type);
            return;
        }
    }
    if (writer->function.bytes || writer->model->has_new_shapes)
        put_without_negative_sizes(&writer->message, DECLARATION, declaration, 0);
    else
        sg_put_all_but(&writer->message, declaration, VALUE_NAME);
}
