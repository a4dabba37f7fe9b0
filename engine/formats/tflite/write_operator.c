/* Makes an operator of a node. */
#include "formats/tflite/writer.h"
#include "graph/control_labels.h"

static uint32_t code_of(sg_tflite_writer *writer, uint32_t op) {
    sg_ids *known = &writer->code_of_op;
    if (!sg_tflite_note(writer, sg_ids_cover(known, op))) return TFL_CUSTOM;
    if (known->items[op] == SG_NONE)
        known->items[op] = sg_tflite_builtin_code(sg_pool_op_name(writer->model->pool, op));
    return known->items[op];
}

static sg_item item_of(sg_attrs attrs, const char *key, sg_item otherwise) {
    uint32_t index = sg_attrs_find(attrs, sg_text_of(key));
    return index == SG_NONE ? otherwise : sg_tflite_open_attr(&attrs, index).item;
}

/* A runtime refuses a file with a code that it lacks, even if no operator has it. So the file gets
 * only those in use. */
static uint32_t add_code(sg_tflite_writer *writer, uint32_t code, int64_t version, sg_text custom) {
    const int64_t numbers[] = {code, version};
    uint32_t index =
        sg_strings_join(&writer->code_keys, (sg_text){(const char *)numbers, sizeof numbers},
                        sg_text_of(""), custom.bytes ? custom : sg_text_of(""));
    if (!sg_tflite_note(writer, index != SG_NONE) || index < writer->codes.count) return index;
    sg_flat_draft draft = {.layout = &sg_tflite_OperatorCode};
    sg_flat_set(&draft, TFL_CODE_SHORT, code < TFL_LAST_SHORT_CODE ? code : TFL_LAST_SHORT_CODE);
    sg_flat_set(&draft, TFL_CODE_BUILTIN, code);
    sg_flat_set(&draft, TFL_CODE_VERSION, version);
    sg_flat_set(&draft, TFL_CODE_CUSTOM, sg_flat_put_string(&writer->builder, custom));
    sg_flat_ref table = sg_flat_put_table(&writer->builder, &draft);
    sg_tflite_note(writer, SG_PUSH(writer->codes, table));
    return index;
}

/* A node that was not in the file gets the options that its operator takes. */
static sg_tflite_origin origin_of(sg_attrs attrs, uint32_t code) {
    sg_tflite_origin origin = {0};
    const sg_flat_layout *wanted =
        code < sg_tflite_code_count ? sg_tflite_codes[code].options : NULL;
    if ((sg_tflite_find_origin(attrs, &origin) && origin.options_tag) || !wanted) return origin;
    bool has_option = false;
    for (uint32_t slot = 0; slot < wanted->count; slot++)
        has_option |=
            wanted->fields[slot].kind && sg_attrs_get(attrs, wanted->fields[slot].name).bytes;
    if (!has_option && sg_tflite_find_origin(attrs, &origin)) return origin;
    static const uint16_t slots[] = {TFL_OPERATOR_OPTIONS, TFL_OPERATOR_OPTIONS_2};
    for (size_t i = 0; i < sizeof slots / sizeof *slots; i++) {
        const sg_flat_choices *choices = sg_tflite_Operator.fields[slots[i]].choices;
        for (uint32_t tag = 0; tag < choices->count; tag++)
            if (choices->by_tag[tag] == wanted)
                return (sg_tflite_origin){origin.table, origin.subgraph, slots[i], (uint16_t)tag};
    }
    return origin;
}

static bool has_field(const sg_flat_layout *layout, sg_text key) {
    for (uint32_t slot = 0; layout && slot < layout->count; slot++)
        if (sg_text_is(key, layout->fields[slot].name)) return true;
    return false;
}

static sg_status check_keys(sg_attrs attrs, const sg_flat_layout *layout, sg_error *err) {
    static const char *const own[] = {SG_TFLITE_VERSION_KEY,     SG_TFLITE_NEWER_KEY,
                                      SG_TFLITE_CUSTOM_CODE_KEY, SG_TFLITE_CUSTOM_OPTIONS_KEY,
                                      SG_CONTROL_LABEL,          SG_CONTROL_WAITS};
    for (uint32_t i = 0; i < attrs.count; i++) {
        sg_text key = sg_strings_get(attrs.strings, attrs.items[i].key);
        bool has_place = attrs.items[i].type == SG_ATTR_FOREIGN || has_field(layout, key);
        for (size_t at = 0; !has_place && at < sizeof own / sizeof *own; at++)
            has_place = sg_text_is(key, own[at]);
        if (!has_place)
            return SG_FAIL(err, SG_ERR_INVALID, "its operator has no option '%.*s'", SG_SHOWN(key));
    }
    return SG_OK;
}

static bool have_equal_fields(const char *a, const char *b, const sg_flat_layout *layout) {
    sg_flat_builder copies[2] = {0};
    sg_text bytes[2];
    for (size_t i = 0; i < 2; i++) {
        sg_flat_draft draft = sg_flat_copy_fields(&copies[i], i ? b : a, layout, 0);
        bytes[i] =
            sg_flat_finish(&copies[i], sg_flat_put_table(&copies[i], &draft), SG_TFLITE_IDENTIFIER);
    }
    bool are_equal = sg_text_equal(bytes[0], bytes[1]);
    sg_flat_release(&copies[0]);
    sg_flat_release(&copies[1]);
    return are_equal;
}

/* Options with a field that the schema lacks can only stay as they are. */
static sg_status check_unchanged(sg_tflite_options old, sg_attrs attrs, const sg_ids *bodies,
                                 sg_error *err) {
    sg_flat_builder builder = {0};
    sg_flat_ref table;
    sg_status status = sg_tflite_put_options(&builder, attrs, old.layout, bodies, &table, err);
    sg_text bytes =
        status == SG_OK ? sg_flat_finish(&builder, table, SG_TFLITE_IDENTIFIER) : (sg_text){0};
    if (status == SG_OK && !bytes.bytes) status = SG_OUT_OF_MEMORY(err);
    if (status == SG_OK && !have_equal_fields(sg_flat_follow(bytes.bytes), old.table, old.layout))
        status = SG_FAIL(err, SG_ERR_INVALID,
                         "its options cannot change, as one of them is newer than this sgengine");
    sg_flat_release(&builder);
    return status;
}

static sg_status put_options(sg_tflite_writer *writer, sg_attrs attrs, sg_tflite_origin origin,
                             const sg_ids *bodies, sg_flat_draft *draft) {
    if (!origin.options_tag) return check_keys(attrs, NULL, writer->err);
    const sg_flat_choices *choices = sg_tflite_Operator.fields[origin.options_slot].choices;
    const sg_flat_layout *layout =
        origin.options_tag < choices->count ? choices->by_tag[origin.options_tag] : NULL;
    SG_TRY(check_keys(attrs, layout, writer->err));
    sg_tflite_options old = sg_tflite_options_of(origin.table);
    sg_flat_ref table;
    if (!layout || (old.table && sg_flat_is_newer(old.table, layout))) {
        if (layout) SG_TRY(check_unchanged(old, attrs, bodies, writer->err));
        table = sg_flat_copy(&writer->builder, old.table, layout);
    } else {
        SG_TRY(sg_tflite_put_options(&writer->builder, attrs, layout, bodies, &table, writer->err));
    }
    sg_flat_set(draft, origin.options_slot - 1U, origin.options_tag);
    sg_flat_set(draft, origin.options_slot, table);
    return SG_OK;
}

static sg_flat_ref put_intermediates(sg_tflite_tensors *tensors, sg_tflite_origin origin) {
    sg_flat_vector old = sg_flat_list(origin.table, TFL_OPERATOR_INTERMEDIATES);
    uint32_t *indices = old.count ? sg_ids_new(old.count) : NULL;
    if (!old.count || !sg_tflite_note(tensors->writer, indices != NULL)) return 0;
    for (uint32_t i = 0; i < old.count; i++)
        indices[i] = sg_tflite_add_source(tensors, origin.subgraph, sg_flat_int_at(old, i));
    sg_flat_ref list =
        sg_flat_put_vector(&tensors->writer->builder, indices, old.count, sizeof *indices);
    free(indices);
    return list;
}

static sg_status put_ends(sg_tflite_tensors *tensors, const sg_node *node, sg_flat_draft *draft) {
    sg_flat_builder *builder = &tensors->writer->builder;
    uint32_t input_count = node->inputs.count, count = input_count + node->outputs.count;
    uint32_t *indices = sg_ids_new(count);
    sg_status status = indices ? SG_OK : SG_OUT_OF_MEMORY(tensors->writer->err);
    for (uint32_t i = 0; status == SG_OK && i < count; i++) {
        uint32_t value = i < input_count ? tensors->graph->edges.items[node->inputs.first + i].value
                                         : node->outputs.first + i - input_count;
        status = sg_tflite_add_value(tensors, value, (sg_text){0}, &indices[i]);
    }
    if (status == SG_OK) {
        sg_flat_set(draft, TFL_OPERATOR_INPUTS,
                    sg_flat_put_vector(builder, indices, input_count, sizeof *indices));
        sg_flat_set(draft, TFL_OPERATOR_OUTPUTS,
                    sg_flat_put_vector(builder, indices + input_count, node->outputs.count,
                                       sizeof *indices));
    }
    free(indices);
    return status;
}

static sg_text custom_code_of(const sg_graph *graph, uint32_t node) {
    sg_text name = sg_pool_op_name(graph->pool, sg_graph_node(graph, node)->op);
    if (!sg_text_is(name, "CUSTOM")) return name;
    return item_of(sg_node_attrs(graph, node), SG_TFLITE_CUSTOM_CODE_KEY, (sg_item){.text = name})
        .text;
}

sg_status sg_tflite_put_operator(sg_tflite_tensors *tensors, uint32_t node, sg_tflite_place place,
                                 const sg_ids *bodies, sg_flat_ref *out) {
    sg_tflite_writer *writer = tensors->writer;
    sg_flat_builder *builder = &writer->builder;
    const sg_graph *graph = tensors->graph;
    sg_attrs attrs = sg_node_attrs(graph, node);
    place.code = code_of(writer, sg_graph_node(graph, node)->op);
    sg_text custom = place.code == TFL_CUSTOM ? custom_code_of(graph, node) : (sg_text){0};
    sg_tflite_origin origin = origin_of(attrs, place.code);
    uint32_t kept = TFL_SLOT(TFL_OPERATOR_CUSTOM_FORMAT) | TFL_SLOT(TFL_OPERATOR_MUTATED_INPUTS) |
                    (writer->is_piece ? 0 : TFL_SLOT(TFL_OPERATOR_DEBUG_INDEX));
    sg_flat_draft draft = sg_flat_copy_fields(builder, origin.table, &sg_tflite_Operator, ~kept);
    SG_TRY(put_ends(tensors, sg_graph_node(graph, node), &draft));
    SG_TRY(put_options(writer, attrs, origin, bodies, &draft));
    int64_t version = item_of(attrs, SG_TFLITE_VERSION_KEY, (sg_item){.whole = 1}).whole;
    sg_flat_set(&draft, TFL_OPERATOR_CODE, add_code(writer, place.code, version, custom));
    sg_flat_set(&draft, TFL_OPERATOR_INTERMEDIATES, put_intermediates(tensors, origin));
    sg_flat_set(&draft, TFL_OPERATOR_CUSTOM_OPTIONS,
                sg_flat_put_text(builder, &sg_tflite_Operator.fields[TFL_OPERATOR_CUSTOM_OPTIONS],
                                 item_of(attrs, SG_TFLITE_CUSTOM_OPTIONS_KEY, (sg_item){0}).text));
    writer->has_fixed_offsets |= sg_text_is(custom, SG_TFLITE_DISPATCH_OP);
    sg_tflite_note(writer, sg_tflite_note_operator(&writer->labelling, place, attrs, graph->pool));
    *out = sg_flat_put_table(builder, &draft);
    return SG_OK;
}
