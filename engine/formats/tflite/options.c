/* An operator's table of options, to and from the attributes of its node. Each number in the table
 * becomes one, even where the file leaves it to the default. */
#include "formats/tflite/file.h"

uint32_t sg_tflite_builtin_code(sg_text name) {
    for (uint32_t code = 0; code < sg_tflite_code_count; code++)
        if (sg_text_is(name, sg_tflite_codes[code].name)) return code;
    if (!sg_text_starts_with(name, SG_TFLITE_NEWER_OP)) return TFL_CUSTOM;
    uint32_t code = sg_number_read(sg_text_after(name, strlen(SG_TFLITE_NEWER_OP)));
    return code <= INT32_MAX ? code : TFL_CUSTOM;
}

sg_tflite_options sg_tflite_options_of(const char *op) {
    bool is_second = !sg_flat_whole(op, &sg_tflite_Operator, TFL_OPERATOR_OPTIONS_TAG);
    uint32_t slot = is_second ? TFL_OPERATOR_OPTIONS_2 : TFL_OPERATOR_OPTIONS;
    uint32_t tag = (uint32_t)sg_flat_whole(op, &sg_tflite_Operator, slot - 1);
    if (!tag || !sg_flat_place(op, slot)) return (sg_tflite_options){0};
    return (sg_tflite_options){sg_flat_table(op, slot),
                               sg_flat_inner_layout(op, &sg_tflite_Operator, slot), slot, tag};
}

uint32_t sg_tflite_body_at(sg_tflite_options options, uint32_t index) {
    for (uint32_t slot = 0; options.layout && slot < options.layout->count; slot++) {
        const sg_flat_field *field = &options.layout->fields[slot];
        if (!field->names_subgraphs) continue;
        sg_flat_vector list =
            field->is_vector ? sg_flat_list(options.table, slot) : (sg_flat_vector){.count = 1};
        if (index < list.count) {
            int64_t body = list.items ? sg_flat_int_at(list, index)
                                      : sg_flat_whole(options.table, options.layout, slot);
            return body < 0 || body > INT32_MAX ? INT32_MAX : (uint32_t)body;
        }
        index -= list.count;
    }
    return SG_NONE;
}

static bool holds_text(const sg_flat_field *field) {
    return field->kind == SG_FLAT_STRING ||
           (field->is_vector && field->kind == SG_FLAT_UNSIGNED && field->size == 1);
}

static sg_attr_form form_of(const sg_flat_field *field) {
    if (holds_text(field)) return (sg_attr_form){SG_ITEM_STRING, false};
    if (field->names_subgraphs) return (sg_attr_form){SG_ITEM_BODY, field->is_vector};
    if (field->kind == SG_FLAT_FLOAT) return (sg_attr_form){SG_ITEM_FLOAT, field->is_vector};
    bool is_flag = field->kind == SG_FLAT_BOOL && !field->is_vector;
    return (sg_attr_form){is_flag ? SG_ITEM_BOOL : SG_ITEM_INT, field->is_vector};
}

/* A number that the enumeration lacks has no text. */
static sg_text name_of_member(const char *const *names, int64_t number) {
    for (int64_t i = 0; names && names[i]; i++)
        if (i == number) return sg_text_of(names[i]);
    return (sg_text){0};
}

/* `place` is NULL for the default. */
static sg_item read_item(const char *place, const sg_flat_field *field, int64_t *body_count) {
    if (field->names_subgraphs) return (sg_item){.whole = (*body_count)++};
    if (field->kind == SG_FLAT_FLOAT)
        return (sg_item){.real = place ? sg_element_read(SG_FLOAT32, place, 0).real : 0};
    int64_t whole = place ? sg_flat_whole_at(place, field) : field->fallback;
    return (sg_item){.whole = whole, .text = name_of_member(field->names, whole)};
}

static bool add_list(sg_graph *graph, sg_flat_vector list, const sg_flat_field *field,
                     int64_t *body_count) {
    sg_item *items = SG_ALLOCATE(sg_item, list.count);
    for (size_t i = 0; items && i < list.count; i++)
        items[i] = read_item(list.items + i * field->size, field, body_count);
    bool ok = items && sg_tflite_add_attr(graph, field->name, form_of(field), items, list.count);
    free(items);
    return ok;
}

static bool add_option(sg_graph *graph, const char *table, const sg_flat_field *field,
                       uint32_t slot, int64_t *body_count) {
    const char *place = sg_flat_place(table, slot);
    bool is_text = holds_text(field);
    if (field->kind == SG_FLAT_RETIRED || (!place && (is_text || field->is_vector))) return true;
    if (field->is_vector && !is_text)
        return add_list(graph, sg_flat_list(table, slot), field, body_count);
    sg_item item = is_text ? (sg_item){.text = sg_flat_text(table, slot)}
                           : read_item(place, field, body_count);
    sg_attr_form form = item.text.bytes ? (sg_attr_form){SG_ITEM_STRING, false} : form_of(field);
    return sg_tflite_add_attr(graph, field->name, form, &item, 1);
}

bool sg_tflite_add_options(sg_graph *graph, sg_tflite_options options) {
    int64_t body_count = 0;
    for (uint32_t slot = 0; options.layout && slot < options.layout->count; slot++)
        if (!add_option(graph, options.table, &options.layout->fields[slot], slot, &body_count))
            return false;
    return true;
}

/* Gives false if the field cannot hold the item. */
static bool bits_of(const sg_attr_reader *reader, const sg_flat_field *field, const sg_ids *bodies,
                    int64_t *bits) {
    sg_item item = reader->item;
    sg_item_type type = reader->form.type;
    *bits = 0;
    if (type == SG_ITEM_STRING) {
        while (field->names && field->names[*bits] && !sg_text_is(item.text, field->names[*bits]))
            ++*bits;
        return field->names && field->names[*bits];
    }
    if (type != form_of(field).type) return false;
    if (type == SG_ITEM_FLOAT)
        return sg_element_write(SG_FLOAT32, (char *)bits, 0, sg_element_of_real(item.real));
    if (type == SG_ITEM_BODY && item.whole >= bodies->count) return false;
    *bits = type == SG_ITEM_BODY ? bodies->items[item.whole] : item.whole;
    return sg_flat_whole_at((const char *)bits, field) == *bits;
}

static bool put_option(sg_flat_builder *builder, sg_attr_reader reader, const sg_flat_field *field,
                       const sg_ids *bodies, int64_t *value) {
    if (reader.form.is_list != form_of(field).is_list) return false;
    if (holds_text(field)) {
        *value = sg_flat_put_text(builder, field, reader.item.text);
        return reader.form.type == SG_ITEM_STRING;
    }
    if (!field->is_vector) return bits_of(&reader, field, bodies, value);
    sg_sink items = {0};
    bool fits = true;
    for (int64_t bits; fits && sg_tflite_typed_attrs.next_in_list(&reader);) {
        fits = bits_of(&reader, field, bodies, &bits);
        sg_sink_put(&items, (sg_text){(const char *)&bits, field->size});
    }
    *value = sg_flat_put_vector(builder, items.bytes, items.length / field->size, field->size);
    builder->has_failed |= items.failure != 0;
    sg_sink_release(&items);
    return fits;
}

sg_status sg_tflite_put_options(sg_flat_builder *builder, sg_attrs attrs,
                                const sg_flat_layout *layout, const sg_ids *bodies,
                                sg_flat_ref *out, sg_error *err) {
    sg_flat_draft draft = {.layout = layout};
    for (uint32_t slot = 0; slot < layout->count; slot++) {
        const sg_flat_field *field = &layout->fields[slot];
        uint32_t index = field->kind ? sg_attrs_find(attrs, sg_text_of(field->name)) : SG_NONE;
        if (index == SG_NONE) continue;
        int64_t value;
        if (!put_option(builder, sg_tflite_open_attr(&attrs, index), field, bodies, &value))
            return SG_FAIL(err, SG_ERR_INVALID, "the option '%s' cannot hold its value",
                           field->name);
        sg_flat_set(&draft, slot, value);
    }
    *out = sg_flat_put_table(builder, &draft);
    return SG_OK;
}
