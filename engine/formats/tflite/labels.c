/* An operator has no place for labels, so one metadata entry holds them all, as JSON:
 *
 *   {"format": 1, "checksum": 7, "groups": [{"subgraph": 0, "labels": {...}, "operators": [2, 3]}]}
 *
 * Other programs keep the entry while they change the operators. The checksum shows that. */
#include <errno.h>

#include "formats/json_reader.h"
#include "formats/tflite/reader.h"
#include "formats/tflite/writer.h"
#include "support/json_writer.h"

enum { LABELS_FORMAT = 1 };

/* What one operator adds to the checksum, which is a sum of 31 bits. */
static uint32_t share_of(uint32_t subgraph, uint32_t index, uint32_t code) {
    uint64_t mixed = ((uint64_t)subgraph << 48 ^ (uint64_t)index << 16 ^ code) + 1;
    mixed *= 0x9E3779B97F4A7C15U;
    return (uint32_t)((mixed ^ mixed >> 32) * 0x9E3779B97F4A7C15U >> 33);
}

static uint32_t checksum_of(const sg_tflite_file *file) {
    uint32_t sum = 0;
    for (uint32_t index = 0; index < file->subgraphs.count; index++) {
        sg_flat_vector operators = file->subgraphs.items[index].operators;
        for (uint32_t i = 0; i < operators.count; i++)
            sum += share_of(index, i,
                            (uint32_t)sg_tflite_code_of(file, sg_flat_table_at(operators, i)));
    }
    return sum;
}

/* Its functions give false for text that is not as it was written, and if memory runs out. */
typedef struct {
    sg_tflite_reader *reader;
    sg_json *json;
    bool lacks_memory;
} parser;

static bool next_is(parser *p, sg_json_type type) { return sg_json_next(p->json).type == type; }

static bool next_is_key(parser *p, const char *key) {
    sg_json_token token = sg_json_next(p->json);
    return token.type == SG_JSON_KEY && sg_text_is(token.text, key);
}

static uint32_t number_in(sg_json_token token) {
    return token.type == SG_JSON_NUMBER ? sg_number_read(token.text) : SG_NONE;
}

static uint32_t next_number(parser *p, const char *key) {
    return next_is_key(p, key) ? number_in(sg_json_next(p->json)) : SG_NONE;
}

static bool has_memory(parser *p, bool ok) { return !(p->lacks_memory |= !ok); }

static bool parse_labels(parser *p) {
    sg_tflite_reader *reader = p->reader;
    sg_strings *strings = &reader->pool->strings;
    sg_span span = {reader->labels.count, 0};
    if (!next_is_key(p, "labels") || !next_is(p, SG_JSON_OBJECT)) return false;
    for (sg_json_token token; (token = sg_json_next(p->json)).type == SG_JSON_KEY; span.count++) {
        sg_text key = sg_strings_get(strings, sg_strings_intern(strings, token.text));
        sg_attr label;
        if ((token = sg_json_next(p->json)).type != SG_JSON_STRING ||
            !has_memory(p, key.bytes && sg_label_make(reader->pool, key, token.text, &label) &&
                               SG_PUSH(reader->labels, label)))
            return false;
    }
    return has_memory(p, SG_PUSH(reader->label_spans, span));
}

static bool parse_group(parser *p) {
    sg_tflite_reader *reader = p->reader;
    uint32_t index = next_number(p, "subgraph");
    if (index >= reader->file->subgraphs.count || !parse_labels(p) ||
        !next_is_key(p, "operators") || !next_is(p, SG_JSON_ARRAY))
        return false;
    const sg_tflite_subgraph *subgraph = &reader->file->subgraphs.items[index];
    for (sg_json_token token; (token = sg_json_next(p->json)).type != SG_JSON_ARRAY_END;) {
        if (number_in(token) >= subgraph->operators.count) return false;
        reader->label_sets[subgraph->first_operator + number_in(token)] =
            reader->label_spans.count - 1;
    }
    return next_is(p, SG_JSON_OBJECT_END);
}

/* Gives why the labels are of no use, or NULL. */
static const char *parse(parser *p) {
    static const char *const broken =
        "the labels of its subgraphs were dropped, as they are broken";
    if (!next_is(p, SG_JSON_OBJECT)) return broken;
    if (next_number(p, "format") != LABELS_FORMAT)
        return "the labels of its subgraphs were dropped, as they are of a newer sgengine";
    if (next_number(p, "checksum") != (checksum_of(p->reader->file) & INT32_MAX))
        return "the labels of its subgraphs were dropped, as its operators have changed since";
    if (!next_is_key(p, "groups") || !next_is(p, SG_JSON_ARRAY)) return broken;
    for (sg_json_token token; (token = sg_json_next(p->json)).type != SG_JSON_ARRAY_END;)
        if (token.type != SG_JSON_OBJECT || !parse_group(p)) return broken;
    return NULL;
}

bool sg_tflite_read_labels(sg_tflite_reader *reader) {
    sg_text text = sg_tflite_metadata(reader->file, SG_TFLITE_LABELS);
    reader->label_sets = sg_ids_new(reader->file->operator_count);
    if (!reader->label_sets || !text.length) return reader->label_sets != NULL;
    sg_error err = {0};
    parser p = {.reader = reader, .json = sg_json_new(text, SG_TFLITE_LABELS, &err)};
    if (!p.json) return false;
    const char *warning = parse(&p);
    sg_json_free(p.json);
    if (p.lacks_memory || err.status == SG_ERR_MEMORY) return false;
    if (!warning) return true;
    sg_strings *strings = &reader->pool->strings;
    for (uint32_t id = 0; id < reader->file->operator_count; id++) reader->label_sets[id] = SG_NONE;
    reader->pool->warning =
        sg_strings_get(strings, sg_strings_intern(strings, sg_text_of(warning)));
    return reader->pool->warning.bytes != NULL;
}

bool sg_tflite_note_operator(sg_tflite_labelling *labelling, sg_tflite_place place, sg_attrs attrs,
                             const sg_pool *pool) {
    sg_ids *key = &labelling->key;
    labelling->checksum += share_of(place.subgraph, place.index, place.code);
    key->count = 0;
    bool ok = SG_PUSH(*key, place.subgraph);
    for (uint32_t i = 0; ok && i < attrs.count; i++)
        ok = !sg_label_read(pool, attrs.items[i]).kind || SG_PUSH(*key, attrs.items[i].value);
    if (!ok || key->count == 1) return ok;
    uint32_t group = sg_strings_intern(&labelling->groups, sg_ids_text(key));
    return group != SG_NONE && SG_PUSH(labelling->group_of, group) &&
           SG_PUSH(labelling->indices, place.index);
}

/* `key` has the subgraph and the labels. */
static void write_group_start(sg_text key, const sg_pool *pool, sg_sink *sink) {
    sg_flat_vector ids = {key.bytes, (uint32_t)(key.length / sizeof(uint32_t))};
    sg_sink_print(sink, "\n{\"subgraph\": ");
    sg_sink_number(sink, (uint32_t)sg_flat_int_at(ids, 0));
    sg_sink_print(sink, ", \"labels\": {");
    for (uint32_t i = 1; i < ids.count; i++) {
        sg_label label =
            sg_label_read(pool, (sg_attr){0, (uint32_t)sg_flat_int_at(ids, i), SG_ATTR_FOREIGN});
        if (i > 1) sg_sink_print(sink, ", ");
        sg_json_write_string(sink, label.key);
        sg_sink_print(sink, ": ");
        sg_json_write_string(sink, label.value);
    }
    sg_sink_print(sink, "}, \"operators\": [");
}

void sg_tflite_write_labels(sg_tflite_labelling *labelling, const sg_pool *pool, sg_sink *sink) {
    sg_lists members = {0};
    uint32_t count = labelling->groups.texts.count;
    if (!sg_lists_gather(labelling->group_of.items, labelling->group_of.count, count, &members))
        sink->failure = ENOMEM;
    sg_sink_print(sink, "{\"format\": ");
    sg_sink_number(sink, LABELS_FORMAT);
    sg_sink_print(sink, ", \"checksum\": ");
    sg_sink_number(sink, labelling->checksum & INT32_MAX);
    sg_sink_print(sink, ", \"groups\": [");
    for (uint32_t group = 0; !sink->failure && group < count; group++) {
        write_group_start(labelling->groups.texts.items[group], pool, sink);
        SG_FOR_EACH(member, &members, group) {
            if (member_at) sg_sink_print(sink, ",");
            sg_sink_number(sink, labelling->indices.items[member]);
        }
        sg_sink_print(sink, group + 1 < count ? "]}," : "]}");
    }
    sg_sink_print(sink, "]}\n");
    sg_lists_release(&members);
}

void sg_tflite_release_labelling(sg_tflite_labelling *labelling) {
    sg_strings_release(&labelling->groups);
    free(labelling->group_of.items);
    free(labelling->indices.items);
    free(labelling->key.items);
}
