#include "formats/onnx/tensors.h"

/* As in protobuf itself. */
enum { MOST_MESSAGE_DEPTH = 100 };

/* Each stretch that is left on the disk costs two of the 65,000 mappings that a process may have.
 */
enum { MOST_STRETCHES = 4096 };

typedef struct {
    sg_onnx_file *file;
    sg_text attached;     /* The end of the file, which is still read from the disk. */
    size_t least_stretch; /* SIZE_MAX inside a function, whose nodes may be copied at any time. */
    sg_error *err;
} surveyor;

static bool holds_elements(uint32_t tag) {
    static const uint32_t tags[] = {TENSOR_RAW,    TENSOR_FLOATS, TENSOR_DOUBLES,
                                    TENSOR_INT32S, TENSOR_INT64S, TENSOR_UINT64S};
    for (size_t i = 0; i < sizeof tags / sizeof *tags; i++)
        if (tag == SG_BYTES(tags[i] >> 3)) return true;
    return false;
}

static sg_status leave_on_disk(surveyor *s, sg_text elements) {
    sg_text before = {s->attached.bytes, (size_t)(elements.bytes - s->attached.bytes)};
    s->attached = sg_text_after(s->attached, before.length + elements.length);
    return sg_storage_detach(s->file->content, before, s->err);
}

static sg_status check_tensor(sg_onnx_file *file, sg_text tensor, sg_error *err) {
    if (sg_onnx_check_tensor(file, tensor, err) == SG_OK) return SG_OK;
    sg_text name = sg_wire_find(tensor, TENSOR_NAME).content;
    if (name.length)
        sg_error_prefix(err, "tensor '%.*s'", SG_SHOWN(name));
    else
        sg_error_prefix(err, "the tensor at byte %td", tensor.bytes - file->content->bytes);
    return err->status;
}

static sg_status survey(surveyor *s, sg_message_kind kind, sg_text message, unsigned depth) {
    sg_onnx_file *file = s->file;
    sg_error *err = s->err;
    if (depth > MOST_MESSAGE_DEPTH)
        return SG_FAIL(err, SG_ERR_INVALID, "expected messages nested at most %d deep",
                       MOST_MESSAGE_DEPTH);
    sg_text rest = message;
    size_t least_stretch = s->least_stretch;
    for (sg_field field; sg_wire_next(&rest, &field);) {
        sg_message_kind inner = sg_onnx_inner_kind(kind, field.tag);
        s->least_stretch = inner == SG_FUNCTION ? SIZE_MAX : least_stretch;
        if (inner != SG_NO_MESSAGE) SG_TRY(survey(s, inner, field.content, depth + 1));
        if (kind == SG_TENSOR && field.content.length >= least_stretch && holds_elements(field.tag))
            SG_TRY(leave_on_disk(s, field.content));
    }
    if (rest.length)
        return SG_FAIL(
            err, SG_ERR_INVALID, "expected an ONNX model, but the field at byte %td is %s",
            rest.bytes - file->content->bytes, kind == SG_MODEL ? "cut short or broken" : "broken");
    return kind == SG_TENSOR ? check_tensor(file, message, err) : SG_OK;
}

sg_status sg_onnx_survey(sg_onnx_file *file, sg_error *err) {
    surveyor s = {file, sg_onnx_model(file), file->content->length / MOST_STRETCHES, err};
    if (s.least_stretch < SG_ONNX_LEAST_LEFT_ON_DISK) s.least_stretch = SG_ONNX_LEAST_LEFT_ON_DISK;
    SG_TRY(survey(&s, SG_MODEL, sg_onnx_model(file), 0));
    SG_TRY(sg_storage_detach(file->content, s.attached, err));
    return sg_storage_check(file->content, err);
}
