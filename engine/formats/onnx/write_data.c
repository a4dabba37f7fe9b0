/* Writes the data of tensors: where the file had it, inside the model, or in the store of a piece.
 */
#include "formats/onnx/tensors.h"
#include "formats/onnx/writer.h"

/* Runtimes want small tensors, such as shapes, inside. */
enum { LEAST_EXTERNAL_SIZE = 1024 };

static void put_setting(sg_message *out, const char *key, sg_text value) {
    sg_opening opening = sg_put_open(out, TENSOR_EXTERNAL);
    sg_put_text(out, ENTRY_KEY, sg_text_of(key));
    sg_put_text(out, ENTRY_VALUE, value);
    sg_put_close(out, opening);
}

static void put_place(sg_onnx_writer *writer, size_t offset, size_t length) {
    sg_message *out = &writer->message;
    const char *path = writer->store->path, *slash = strrchr(path, '/');
    sg_digits digits;
    put_setting(out, "location", sg_text_of(slash ? slash + 1 : path));
    put_setting(out, "offset", sg_number_text(offset, &digits));
    put_setting(out, "length", sg_number_text(length, &digits));
    sg_put_number(out, TENSOR_LOCATION, SG_DATA_IS_EXTERNAL);
}

void sg_onnx_put_data(sg_onnx_writer *writer, sg_onnx_extent data) {
    sg_message *out = &writer->message;
    if (data.storage) sg_sink_add_source(&out->own, data.storage);
    if (out->own.failure) return;
    if (writer->store && data.bytes.length >= LEAST_EXTERNAL_SIZE) {
        put_place(writer, sg_store_put(writer->store, data.storage, data.bytes), data.bytes.length);
        return;
    }
    sg_put_number(out, TENSOR_RAW, data.bytes.length);
    sg_put_stored(out, data.storage, data.bytes);
}

/* Only large fields can have been left on the disk; see survey.c. */
static void copy_whole(sg_onnx_writer *writer, sg_field field) {
    bool is_large = field.whole.length >= SG_ONNX_LEAST_LEFT_ON_DISK;
    sg_put_stored(&writer->message, is_large ? writer->file->content : NULL, field.whole);
}

/* The data, if it is to go somewhere else than the tensor now has it. */
static sg_onnx_extent find_moving_data(const sg_onnx_writer *writer, sg_text tensor) {
    sg_onnx_extent data = {0};
    sg_error err;
    if (!writer->moves_data) return data;
    if (writer->store || sg_onnx_is_external(tensor))
        (void)sg_onnx_find_bytes(writer->file, tensor, &data, &err);
    return data;
}

/* A large tensor whose elements are a list of numbers, if it is to go into the store; or NULL. */
static sg_tensor *read_if_listed(const sg_onnx_writer *writer, sg_text tensor) {
    sg_tensor *read = NULL;
    sg_error err;
    if (writer->store && sg_onnx_raw_size(tensor) >= LEAST_EXTERNAL_SIZE)
        (void)sg_onnx_read_tensor(writer->model->pool, tensor, &read, &err);
    return read;
}

static bool holds_data(uint32_t tag) {
    static const uint32_t tags[] = {TENSOR_EXTERNAL, TENSOR_LOCATION, TENSOR_RAW,
                                    TENSOR_FLOATS,   TENSOR_DOUBLES,  TENSOR_INT32S,
                                    TENSOR_INT64S,   TENSOR_UINT64S};
    for (size_t i = 0; i < sizeof tags / sizeof *tags; i++)
        if (tag >> 3 == tags[i] >> 3) return true; /* A list may be packed, or not. */
    return false;
}

void sg_onnx_copy_tensor(sg_onnx_writer *writer, sg_text tensor, bool keeps_name) {
    sg_onnx_extent data = find_moving_data(writer, tensor);
    sg_tensor *listed = data.bytes.bytes ? NULL : read_if_listed(writer, tensor);
    sg_sink_add_source(&writer->message.own, writer->file->content);
    sg_text rest = tensor;
    for (sg_field field; sg_wire_next(&rest, &field);) {
        bool moves = (data.bytes.bytes || listed) && holds_data(field.tag);
        if (!moves && (keeps_name || field.tag != TENSOR_NAME)) copy_whole(writer, field);
    }
    if (data.bytes.bytes) sg_onnx_put_data(writer, data);
    if (!listed) return;
    sg_text bytes = sg_tensor_bytes(listed);
    put_place(writer, sg_store_put_copy(writer->store, tensor.bytes, bytes), bytes.length);
    sg_tensor_free(listed);
}

void sg_onnx_copy_field(sg_onnx_writer *writer, sg_message_kind kind, sg_field field) {
    sg_message_kind inner = sg_onnx_inner_kind(kind, field.tag);
    sg_sink_add_source(&writer->message.own, writer->file->content);
    if (!writer->moves_data || inner == SG_NO_MESSAGE) {
        copy_whole(writer, field);
        return;
    }
    sg_opening opening = sg_put_open(&writer->message, field.tag);
    if (inner == SG_TENSOR)
        sg_onnx_copy_tensor(writer, field.content, true);
    else
        for (sg_field part; sg_wire_next(&field.content, &part);)
            sg_onnx_copy_field(writer, inner, part);
    sg_put_close(&writer->message, opening);
}
