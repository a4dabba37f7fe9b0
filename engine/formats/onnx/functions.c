/* The functions of a model. A call gets its function as its body wherever putting that in its place
 * would compute the same. Any other call is a node of an unknown operator, which specialize.c may
 * still expand. */
#include "formats/onnx/reader.h"

/* A few bytes of calls within calls could stand for any number of nodes. */
enum { MOST_EXPANDED_NODES = SG_MOST_NODES / 10 };

static sg_status add_function(sg_onnx_reader *reader, sg_field field) {
    sg_onnx_file *file = reader->file;
    sg_onnx_function function = {.field = field.whole};
    if (sg_onnx_read_op(reader, sg_wire_find(field.content, FUNCTION_DOMAIN).content,
                        sg_wire_find(field.content, FUNCTION_NAME).content,
                        &function.op) != SG_OK) {
        sg_error_prefix(reader->err, "function %u", file->functions.count);
        return reader->err->status;
    }
    function.older = sg_onnx_function_of(file, function.op);
    sg_text domain = sg_pool_op_domain(reader->pool, function.op);
    if (sg_strings_intern(&file->function_domains, domain) == SG_NONE ||
        !sg_ids_cover(&file->function_of_op, function.op) || !SG_PUSH(file->functions, function))
        return SG_OUT_OF_MEMORY(reader->err);
    file->function_of_op.items[function.op] = file->functions.count - 1;
    return SG_OK;
}

sg_status sg_onnx_list_functions(sg_onnx_reader *reader) {
    sg_text rest = sg_onnx_model(reader->file);
    for (sg_field field; sg_wire_next(&rest, &field);)
        if (field.tag == MODEL_FUNCTION) SG_TRY(add_function(reader, field));
    return SG_OK;
}

bool sg_onnx_shares_imports(const sg_onnx_file *file, sg_text function) {
    for (sg_field field; sg_wire_next(&function, &field);) {
        if (field.tag != FUNCTION_IMPORT) continue;
        sg_text domain = sg_onnx_domain(sg_wire_find(field.content, IMPORT_DOMAIN).content);
        uint32_t id = sg_strings_find(&file->domains, domain);
        if (id == SG_NONE ||
            file->versions.items[id] != sg_wire_find(field.content, IMPORT_VERSION).number)
            return false;
    }
    return true;
}

/* It is marked first, so that a function that calls itself finds no body. */
static sg_status read_function(sg_onnx_reader *reader, sg_onnx_function *function) {
    sg_text source = sg_wire_find(function->field, MODEL_FUNCTION).content;
    function->is_tried = function->is_being_read = true;
    const sg_onnx_reader outer = *reader;
    reader->deepest = reader->depth;
    reader->has_references = false;
    sg_graph *body = NULL;
    if (sg_onnx_read_graph(reader, source, SG_FUNCTION, false, &body) != SG_OK) {
        sg_error_prefix(reader->err, "function '%.*s'",
                        SG_SHOWN(sg_pool_op_name(reader->pool, function->op)));
        return reader->err->status;
    }
    function->is_being_read = false;
    body->defines = function->op;
    bool is_overloaded =
        function->older != SG_NONE || sg_wire_find(source, FUNCTION_OVERLOAD).content.length;
    if (reader->has_references || is_overloaded || !sg_onnx_shares_imports(reader->file, source))
        sg_graph_free(body);
    else
        function->body = body;
    function->height = reader->deepest - outer.depth;
    function->size = reader->nodes - outer.nodes;
    reader->deepest = outer.deepest;
    reader->nodes = outer.nodes;
    reader->has_references = outer.has_references;
    return SG_OK;
}

sg_status sg_onnx_find_body(sg_onnx_reader *reader, uint32_t op, uint32_t input_count,
                            uint32_t output_count, sg_graph **out) {
    uint32_t id = sg_onnx_function_of(reader->file, op);
    *out = NULL;
    if (id == SG_NONE) return SG_OK;
    sg_onnx_function *function = &reader->file->functions.items[id];
    function->is_called = true;
    function->is_recursive |= function->is_being_read;
    if (!function->is_tried && reader->depth < SG_MOST_CALL_DEPTH)
        SG_TRY(read_function(reader, function));
    const sg_graph *body = function->body;
    unsigned depth = reader->depth + function->height;
    if (!body || body->inputs.count != input_count || body->outputs.count != output_count ||
        depth > SG_MOST_BODY_DEPTH ||
        (function->has_stood_in && reader->nodes + function->size > MOST_EXPANDED_NODES))
        return SG_OK;
    if (depth > reader->deepest) reader->deepest = depth;
    function->has_stood_in = true;
    reader->nodes += function->size;
    *out = function->body;
    return SG_OK;
}
