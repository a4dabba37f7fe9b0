#include "formats/plain/atoms.h"

#include <locale.h>
#include <math.h>

#include "support/json_writer.h"

/* As many as tell two floats, and two doubles, apart. */
enum { FLOAT_DIGITS = 9, DOUBLE_DIGITS = 17 };

static bool is_boolean(sg_text atom) {
    return sg_text_is(atom, "true") || sg_text_is(atom, "false");
}

static bool is_number(sg_text atom) {
    return atom.length && (*atom.bytes == '-' || sg_is_digit(*atom.bytes));
}

void sg_atom_put_string(sg_sink *sink, sg_text string) {
    if (!string.length || strchr("\"[{", *string.bytes) || is_number(string) ||
        is_boolean(string) || sg_text_is(string, SG_ATOM_NULL))
        sg_sink_print(sink, "\"");
    sg_sink_put(sink, string);
}

void sg_atom_put_whole(sg_sink *sink, int64_t number) {
    if (number < 0) sg_sink_print(sink, "-");
    sg_sink_number(sink, number < 0 ? -(uint64_t)number : (uint64_t)number);
}

/* JSON has no infinity, but a number that is too large is read as that. */
static void put_real(sg_sink *sink, double number, int digits) {
    if (isnan(number))
        sg_sink_print(sink, "nan");
    else if (isinf(number))
        sg_sink_print(sink, number > 0 ? "1e999" : "-1e999");
    else
        sg_sink_real(sink, number, digits);
}

void sg_atom_start_list(sg_sink *sink) { sg_sink_print(sink, "["); }

size_t sg_atom_start_entry(sg_sink *sink) {
    sg_atom_put_entry(sink, sg_text_of(""));
    return sink->length;
}

void sg_atom_end_entry(sg_sink *sink, size_t start) {
    size_t length = sink->length - start;
    if (!sink->failure) memcpy(sink->bytes + start - sizeof length, &length, sizeof length);
}

void sg_atom_put_entry(sg_sink *sink, sg_text entry) {
    sg_sink_put(sink, (sg_text){(const char *)&entry.length, sizeof entry.length});
    sg_sink_put(sink, entry);
}

void sg_atom_put_elements(sg_sink *sink, const sg_tensor *tensor) {
    sg_atom_start_list(sink);
    for (size_t i = 0; i < tensor->count; i++) {
        size_t start = sg_atom_start_entry(sink);
        sg_element element = sg_tensor_get(tensor, i);
        if (element.is_negative) sg_sink_print(sink, "-");
        if (element.is_real)
            put_real(sink, element.real,
                     tensor->dtype == SG_FLOAT64 ? DOUBLE_DIGITS : FLOAT_DIGITS);
        else
            sg_sink_number(sink, element.magnitude);
        sg_atom_end_entry(sink, start);
    }
}

sg_text sg_atom_next(sg_text *rest) {
    sg_text entry = {0};
    if (rest->length < sizeof entry.length) return entry;
    memcpy(&entry.length, rest->bytes, sizeof entry.length);
    entry.bytes = rest->bytes + sizeof entry.length;
    *rest = sg_text_after(*rest, sizeof entry.length + entry.length);
    return entry;
}

size_t sg_atom_count(sg_text list) {
    size_t count = 0;
    for (sg_text rest = sg_atom_entries(list); sg_atom_next(&rest).bytes;) count++;
    return count;
}

/* Gives false unless it has only digits, and 64 bits hold those. */
static bool read_whole(sg_text number, sg_element *whole) {
    bool is_negative = *number.bytes == '-';
    uint64_t size = 0;
    for (size_t i = is_negative; i < number.length; i++)
        if (!sg_is_digit(number.bytes[i]) || __builtin_mul_overflow(size, 10, &size) ||
            __builtin_add_overflow(size, number.bytes[i] - '0', &size))
            return false;
    *whole = (sg_element){.is_negative = is_negative, .magnitude = size};
    return true;
}

/* The host's locale may have another decimal mark. */
static double read_real(sg_text number) {
    char text[SG_ATOM_MOST_DIGITS + 1] = {0};
    locale_t fixed = number.length <= SG_ATOM_MOST_DIGITS ? newlocale(LC_ALL_MASK, "C", 0) : 0;
    if (!fixed) return NAN;
    memcpy(text, number.bytes, number.length);
    locale_t before = uselocale(fixed);
    double real = strtod(text, NULL);
    uselocale(before);
    freelocale(fixed);
    return real;
}

sg_item_type sg_atom_read(sg_text atom, sg_item *item) {
    *item = (sg_item){.text = sg_text_after(atom, sg_text_starts_with(atom, "\"")),
                      .whole = sg_text_is(atom, "true")};
    if (sg_text_is(atom, SG_ATOM_NULL)) return SG_ITEM_NULL;
    if (is_boolean(atom)) return SG_ITEM_BOOL;
    if (!is_number(atom)) return SG_ITEM_STRING;
    sg_element whole;
    if (read_whole(atom, &whole) && sg_element_to_int64(whole, &item->whole)) return SG_ITEM_INT;
    item->real = read_real(atom);
    return SG_ITEM_FLOAT;
}

static sg_status set_element(sg_tensor *tensor, size_t index, sg_text atom, sg_error *err) {
    sg_element element = sg_element_of_integer(sg_text_is(atom, "true"));
    bool is_real = sg_dtype_is_float(tensor->dtype);
    if (is_real && (is_number(atom) || sg_text_is(atom, "nan")))
        element = sg_element_of_real(read_real(atom));
    else if (!is_boolean(atom) && !(is_number(atom) && read_whole(atom, &element)))
        return SG_FAIL(err, SG_ERR_INVALID, "expected %s, got %.*s",
                       is_real ? "numbers" : "whole numbers", SG_SHOWN(atom));
    return sg_tensor_set(tensor, index, element, err);
}

sg_status sg_atom_read_elements(sg_text list, sg_dtype dtype, const sg_shape *shape,
                                sg_tensor **out, sg_error *err) {
    sg_tensor *tensor;
    SG_TRY(sg_tensor_new(dtype, shape, &tensor, err));
    sg_status status = SG_OK;
    sg_text rest = sg_atom_entries(list);
    for (size_t i = 0; status == SG_OK && i < tensor->count; i++)
        status = set_element(tensor, i, sg_atom_next(&rest), err);
    if (status == SG_OK)
        *out = tensor;
    else
        sg_tensor_free(tensor);
    return status;
}

static void write_single(sg_sink *sink, sg_text atom) {
    sg_item item;
    if (sg_text_is(atom, SG_ATOM_NULL))
        sg_sink_print(sink, "null");
    else if (!is_number(atom) && sg_atom_read(atom, &item) == SG_ITEM_STRING)
        sg_json_write_string(sink, item.text);
    else
        sg_sink_put(sink, atom);
}

void sg_atom_write_json(sg_sink *sink, sg_text atom) {
    if (!sg_atom_is_list(atom)) {
        write_single(sink, atom);
        return;
    }
    sg_sink_print(sink, "[");
    for (sg_text rest = sg_atom_entries(atom); rest.length;) {
        write_single(sink, sg_atom_next(&rest));
        if (rest.length) sg_sink_print(sink, ", ");
    }
    sg_sink_print(sink, "]");
}

/* The entries of a list may differ in type. Lua's lists cannot hold nil, so null is false there. */
static bool next_in_list(sg_attr_reader *reader) {
    sg_text atom = sg_atom_next(&reader->rest);
    if (!atom.bytes) return false;
    reader->form.type = sg_atom_read(atom, &reader->item);
    if (reader->form.type == SG_ITEM_NULL) reader->form.type = SG_ITEM_BOOL;
    return true;
}

static sg_attr_reader open_attr(const sg_attrs *attrs, uint32_t index) {
    sg_text atom = sg_strings_get(attrs->strings, attrs->items[index].value);
    sg_attr_reader reader = {{SG_ITEM_STRING, false}, .item.text = atom};
    if (attrs->items[index].type == SG_ATTR_STRING) return reader;
    reader.form.is_list = sg_atom_is_list(atom);
    reader.rest = sg_atom_entries(atom);
    reader.form.type = sg_atom_read(reader.form.is_list ? sg_text_of("0") : atom, &reader.item);
    return reader;
}

static void put_item(sg_sink *sink, sg_item_type type, sg_item item) {
    size_t start = sink->length;
    if (type == SG_ITEM_STRING) {
        sg_atom_put_string(sink, item.text);
    } else if (type == SG_ITEM_INT) {
        sg_atom_put_whole(sink, item.whole);
    } else if (type == SG_ITEM_FLOAT) {
        put_real(sink, item.real, DOUBLE_DIGITS);
        if (!sink->failure &&
            read_whole(sg_text_after(sg_sink_text(sink), start), &(sg_element){0}))
            sg_sink_print(sink, ".0");
    } else {
        sg_sink_print(sink, type != SG_ITEM_BOOL ? SG_ATOM_NULL : item.whole ? "true" : "false");
    }
}

static void encode_attr(sg_text key, sg_attr_form form, const sg_item *items, size_t count,
                        sg_sink *sink) {
    (void)key;
    if (!form.is_list) {
        put_item(sink, form.type, items[0]);
        return;
    }
    sg_atom_start_list(sink);
    for (size_t i = 0; i < count; i++) {
        size_t start = sg_atom_start_entry(sink);
        put_item(sink, form.type, items[i]);
        sg_atom_end_entry(sink, start);
    }
}

const sg_typed_attrs sg_plain_typed_attrs = {open_attr, next_in_list, encode_attr};

/* An entry of the metadata is a brace, its key after that key's length, and its value. */
static bool read_pair(sg_text field, sg_text *key, sg_text *value) {
    if (!sg_text_starts_with(field, "{")) return false;
    *value = sg_text_after(field, 1);
    *key = sg_atom_next(value);
    return true;
}

static void encode_pair(sg_text key, sg_text value, sg_sink *sink) {
    sg_sink_print(sink, "{");
    sg_atom_put_entry(sink, key);
    sg_sink_put(sink, value);
}

const sg_node_metadata sg_plain_metadata = {read_pair, encode_pair};
