#include "formats/onnx/tensors.h"

/* As in protobuf itself. */
enum { MOST_MESSAGE_DEPTH = 100 };

static sg_status check_tensor(sg_onnx_file *file, sg_text tensor, sg_error *err) {
    if (sg_onnx_check_tensor(file, tensor, err) == SG_OK) return SG_OK;
    sg_text name = sg_wire_find(tensor, TENSOR_NAME).content;
    if (name.length)
        sg_error_prefix(err, "tensor '%.*s'", SG_SHOWN(name));
    else
        sg_error_prefix(err, "the tensor at byte %td", tensor.bytes - file->content->bytes);
    return err->status;
}

static sg_status survey(sg_onnx_file *file, sg_message_kind kind, sg_text message, unsigned depth,
                        sg_error *err) {
    if (depth > MOST_MESSAGE_DEPTH)
        return SG_FAIL(err, SG_ERR_INVALID, "expected messages nested at most %d deep",
                       MOST_MESSAGE_DEPTH);
    sg_text rest = message;
    for (sg_field field; sg_wire_next(&rest, &field);) {
        sg_message_kind inner = sg_onnx_inner_kind(kind, field.tag);
        if (inner != SG_NO_MESSAGE) SG_TRY(survey(file, inner, field.content, depth + 1, err));
    }
    if (rest.length)
        return SG_FAIL(
            err, SG_ERR_INVALID, "expected an ONNX model, but the field at byte %td is %s",
            rest.bytes - file->content->bytes, kind == SG_MODEL ? "cut short or broken" : "broken");
    return kind == SG_TENSOR ? check_tensor(file, message, err) : SG_OK;
}

sg_status sg_onnx_survey(sg_onnx_file *file, sg_error *err) {
    return survey(file, SG_MODEL, sg_onnx_model(file), 0, err);
}
