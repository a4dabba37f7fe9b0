/* The values of attributes, to and from an AttributeProto, and a node's metadata. */
#include "formats/onnx/tensors.h"

/* By the value of ATTRIBUTE_TYPE. The types that are not here are opaque. */
static const struct {
    sg_attr_form form;
    uint32_t tag;
} layouts[] = {
    [SG_HOLDS_FLOAT] = {{SG_ITEM_FLOAT, false}, ATTRIBUTE_FLOAT},
    [SG_HOLDS_INT] = {{SG_ITEM_INT, false}, ATTRIBUTE_INT},
    [SG_HOLDS_STRING] = {{SG_ITEM_STRING, false}, ATTRIBUTE_STRING},
    [SG_HOLDS_TENSOR] = {{SG_ITEM_TENSOR, false}, ATTRIBUTE_TENSOR},
    [SG_HOLDS_GRAPH] = {{SG_ITEM_BODY, false}, ATTRIBUTE_GRAPH},
    [SG_HOLDS_FLOATS] = {{SG_ITEM_FLOAT, true}, ATTRIBUTE_FLOATS},
    [SG_HOLDS_INTS] = {{SG_ITEM_INT, true}, ATTRIBUTE_INTS},
    [SG_HOLDS_STRINGS] = {{SG_ITEM_STRING, true}, ATTRIBUTE_STRINGS},
};

enum { LAYOUT_COUNT = sizeof layouts / sizeof *layouts };

/* Gives 0 if ONNX has no such type. */
static uint32_t code_of(sg_attr_form form) {
    for (uint32_t code = 1; code < LAYOUT_COUNT; code++)
        if (layouts[code].form.type == form.type && layouts[code].form.is_list == form.is_list)
            return code;
    return 0;
}

static bool next_item(sg_attr_reader *reader) {
    uint32_t tag = layouts[code_of(reader->form)].tag;
    if (reader->form.type == SG_ITEM_STRING) {
        sg_field field = {0};
        while (field.tag != tag)
            if (!sg_wire_next(&reader->rest, &field)) return false;
        reader->item.text = field.content;
        return true;
    }
    sg_numbers numbers = {reader->rest, tag, reader->run};
    uint64_t bits;
    if (!sg_numbers_next(&numbers, &bits)) return false;
    reader->rest = numbers.message;
    reader->run = numbers.run;
    if (reader->form.type == SG_ITEM_INT)
        reader->item.whole = (int64_t)bits;
    else
        reader->item.real = sg_element_read(SG_FLOAT32, (const char *)&bits, 0).real;
    return true;
}

static int64_t count_bodies_before(const sg_attrs *attrs, uint32_t index) {
    int64_t count = 0;
    for (uint32_t i = 0; i < index; i++) {
        if (attrs->items[i].type != SG_ATTR_ENCODED) continue;
        sg_text source = sg_strings_get(attrs->strings, attrs->items[i].value);
        for (sg_field field; sg_wire_next(&source, &field);)
            count += field.tag == ATTRIBUTE_GRAPH || field.tag == ATTRIBUTE_GRAPHS;
    }
    return count;
}

/* A field that is missing has its default, which is zero or empty. */
static sg_attr_reader open_attr(const sg_attrs *attrs, uint32_t index) {
    sg_text source = sg_strings_get(attrs->strings, attrs->items[index].value);
    uint64_t code = sg_wire_find(source, ATTRIBUTE_TYPE).number;
    sg_attr_reader reader = {.item.text = sg_text_of(""), .rest = source};
    if (code < LAYOUT_COUNT) reader.form = layouts[code].form;
    if (reader.form.is_list || reader.form.type == SG_ITEM_OPAQUE) return reader;
    if (reader.form.type == SG_ITEM_BODY)
        reader.item.whole = count_bodies_before(attrs, index);
    else if (reader.form.type == SG_ITEM_TENSOR)
        reader.item.text = sg_wire_find(source, ATTRIBUTE_TENSOR).whole;
    else
        while (next_item(&reader)) continue; /* The last one counts. */
    return reader;
}

static void put_item(sg_message *message, uint32_t code, const sg_item *item) {
    uint32_t tag = layouts[code].tag;
    sg_item_type type = layouts[code].form.type;
    if (type == SG_ITEM_TENSOR) {
        sg_opening opening = sg_put_open(message, tag);
        sg_onnx_put_tensor(message, item->tensor);
        sg_put_close(message, opening);
    } else if (type == SG_ITEM_STRING) {
        sg_put_text(message, tag, item->text);
    } else {
        uint64_t bits = type == SG_ITEM_INT ? (uint64_t)item->whole : 0;
        if (type == SG_ITEM_FLOAT)
            sg_element_write(SG_FLOAT32, (char *)&bits, 0, sg_element_of_real(item->real));
        sg_put_number(message, tag, bits);
    }
}

static void encode_attr(sg_text key, sg_attr_form form, const sg_item *items, size_t count,
                        sg_sink *sink) {
    sg_message message = {0};
    uint32_t code = code_of(form);
    sg_put_text(&message, ATTRIBUTE_NAME, key);
    for (size_t i = 0; code && i < count; i++) put_item(&message, code, &items[i]);
    sg_put_number(&message, ATTRIBUTE_TYPE, code);
    sg_message_finish(&message, sink);
}

const sg_typed_attrs sg_onnx_typed_attrs = {open_attr, next_item, encode_attr};

void sg_onnx_put_string_value(sg_message *message, sg_text value) {
    sg_put_text(message, ATTRIBUTE_STRING, value);
    sg_put_number(message, ATTRIBUTE_TYPE, SG_HOLDS_STRING);
}

static sg_text text_or_empty(sg_text message, uint32_t tag) {
    sg_text text = sg_wire_find(message, tag).content;
    return text.bytes ? text : sg_text_of("");
}

static bool read_metadata(sg_text field, sg_text *key, sg_text *value) {
    sg_field entry = sg_wire_find(field, NODE_METADATA);
    *key = text_or_empty(entry.content, ENTRY_KEY);
    *value = text_or_empty(entry.content, ENTRY_VALUE);
    return entry.tag != 0;
}

static void encode_metadata(sg_text key, sg_text value, sg_sink *sink) {
    sg_message message = {0};
    sg_opening entry = sg_put_open(&message, NODE_METADATA);
    sg_put_text(&message, ENTRY_KEY, key);
    sg_put_text(&message, ENTRY_VALUE, value);
    sg_put_close(&message, entry);
    sg_message_finish(&message, sink);
}

const sg_node_metadata sg_onnx_node_metadata = {read_metadata, encode_metadata};
