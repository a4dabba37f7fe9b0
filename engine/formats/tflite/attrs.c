/* How a node holds its options, its labels and its origin. No file has these encodings.
 *
 * An attribute is a byte for its type, one for whether it is a list, and then its items. A string
 * that starts with no such byte is just itself, so the registry can compare it. */
#include "formats/tflite/file.h"

enum { HEADER_SIZE = 2, ITEM_SIZE = 8 };

/* The first bytes of the foreign fields. */
enum { LABEL_MARK = 'L', ORIGIN_MARK = 'O' };

static bool has_header(sg_text text) { return text.length && (uint8_t)*text.bytes <= SG_ITEM_BODY; }

static bool next_item(sg_attr_reader *reader) {
    if (reader->rest.length < ITEM_SIZE) return false;
    bool is_real = reader->form.type == SG_ITEM_FLOAT;
    memcpy(is_real ? (void *)&reader->item.real : &reader->item.whole, reader->rest.bytes,
           ITEM_SIZE);
    reader->rest = sg_text_after(reader->rest, ITEM_SIZE);
    return true;
}

sg_attr_reader sg_tflite_open_attr(const sg_attrs *attrs, uint32_t index) {
    sg_text text = sg_strings_get(attrs->strings, attrs->items[index].value);
    sg_attr_reader reader = {{SG_ITEM_STRING, false}, .item.text = text};
    if (attrs->items[index].type == SG_ATTR_STRING || !has_header(text) ||
        text.length < HEADER_SIZE)
        return reader;
    reader.form = (sg_attr_form){(sg_item_type)text.bytes[0], text.bytes[1]};
    reader.item.text = reader.rest = sg_text_after(text, HEADER_SIZE);
    if (!reader.form.is_list) next_item(&reader);
    return reader;
}

/* No option is a tensor or a list of strings. */
static void encode(sg_text key, sg_attr_form form, const sg_item *items, size_t count,
                   sg_sink *sink) {
    (void)key;
    bool is_string = form.type == SG_ITEM_STRING && !form.is_list;
    bool is_possible = is_string || (form.type != SG_ITEM_STRING && form.type != SG_ITEM_TENSOR);
    char header[HEADER_SIZE] = {(char)(is_possible ? form.type : SG_ITEM_OPAQUE),
                                (char)(is_possible && form.is_list)};
    if (!is_string || has_header(items[0].text)) sg_sink_put(sink, (sg_text){header, HEADER_SIZE});
    for (size_t i = 0; is_possible && i < count; i++) {
        const void *number =
            form.type == SG_ITEM_FLOAT ? (const void *)&items[i].real : &items[i].whole;
        sg_sink_put(sink, is_string ? items[i].text : (sg_text){number, ITEM_SIZE});
    }
}

const sg_typed_attrs sg_tflite_typed_attrs = {sg_tflite_open_attr, next_item, encode};

static bool add_text(sg_graph *graph, const char *key, sg_text value, sg_attr_type type) {
    sg_strings *strings = &graph->pool->strings;
    sg_attr attr = {sg_strings_intern(strings, sg_text_of(key)), sg_strings_intern(strings, value),
                    type};
    return attr.key != SG_NONE && attr.value != SG_NONE && sg_graph_add_attr(graph, attr);
}

bool sg_tflite_add_attr(sg_graph *graph, const char *key, sg_attr_form form, const sg_item *items,
                        size_t count) {
    if (form.type == SG_ITEM_STRING) return add_text(graph, key, items[0].text, SG_ATTR_STRING);
    sg_sink sink = {0};
    encode(sg_text_of(key), form, items, count, &sink);
    bool ok = !sink.failure && add_text(graph, key, sg_sink_text(&sink), SG_ATTR_ENCODED);
    sg_sink_release(&sink);
    return ok;
}

bool sg_tflite_add_origin(sg_graph *graph, sg_tflite_origin origin) {
    char field[1 + sizeof origin] = {ORIGIN_MARK};
    memcpy(field + 1, &origin, sizeof origin);
    return add_text(graph, SG_UNKNOWN_FIELD, (sg_text){field, sizeof field}, SG_ATTR_FOREIGN);
}

bool sg_tflite_find_origin(sg_attrs attrs, sg_tflite_origin *out) {
    for (uint32_t i = 0; i < attrs.count; i++) {
        sg_text field = sg_strings_get(attrs.strings, attrs.items[i].value);
        bool is_origin = field.length == 1 + sizeof *out && *field.bytes == ORIGIN_MARK;
        if (attrs.items[i].type != SG_ATTR_FOREIGN || !is_origin) continue;
        memcpy(out, field.bytes + 1, sizeof *out);
        return true;
    }
    return false;
}

static bool read_label(sg_text field, sg_text *key, sg_text *value) {
    if (*field.bytes != LABEL_MARK) return false;
    sg_text pair = sg_text_after(field, 1 + sizeof key->length);
    *key = (sg_text){pair.bytes, sg_flat_bits(field.bytes + 1, sizeof key->length)};
    *value = sg_text_after(pair, key->length);
    return true;
}

static void encode_label(sg_text key, sg_text value, sg_sink *sink) {
    sg_sink_put(sink, (sg_text){&(char){LABEL_MARK}, 1});
    sg_sink_put(sink, (sg_text){(const char *)&key.length, sizeof key.length});
    sg_sink_put(sink, key);
    sg_sink_put(sink, value);
}

const sg_node_metadata sg_tflite_labels = {read_label, encode_label};
