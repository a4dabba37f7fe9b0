#include "formats/mxnet/labels.h"

#include <errno.h>

#include "graph/labels.h"
#include "support/json_writer.h"

#define STRATEGY_ATTR "__strategy__"
#define SUBGRAPH_ATTR "__subgraph__"
#define REVIEW_KEYS_ATTR "__review_keys__"

/* The strings of one entry among the listed labels. */
enum { POSITION, NAME, KEY, VALUE, ENTRY_SIZE };

/* Any other foreign field is JSON, which has no NUL. */
static bool read_label(sg_text field, sg_text *key, sg_text *value) {
    const char *end = memchr(field.bytes, '\0', field.length);
    if (!end) return false;
    *key = (sg_text){field.bytes, (size_t)(end - field.bytes)};
    *value = sg_text_after(field, key->length + 1);
    return true;
}

static void encode_label(sg_text key, sg_text value, sg_sink *sink) {
    sg_sink_put(sink, key);
    sg_sink_put(sink, (sg_text){"", 1});
    sg_sink_put(sink, value);
}

const sg_node_metadata sg_mxnet_labels = {read_label, encode_label};

/* Gives the id of a review's key as a node has it, or SG_NONE if memory runs out. */
static uint32_t hidden_key(sg_strings *strings, sg_text key) {
    sg_text mark = sg_text_of(sg_attr_key_is_hidden(key) ? "" : "__");
    return sg_strings_join(strings, mark, key, mark);
}

/* `label_keys` has, for the key of each attribute that is a label, the key of that label. */
static bool map_key(sg_ids *label_keys, uint32_t attr_key, uint32_t label_key) {
    if (attr_key == SG_NONE || label_key == SG_NONE || !sg_ids_cover(label_keys, attr_key))
        return false;
    label_keys->items[attr_key] = label_key;
    return true;
}

/* Maps the keys that one node lists or, unless they `are_labels`, forgets them again. */
static bool map_review_keys(sg_strings *strings, sg_text list, bool are_labels,
                            sg_ids *label_keys) {
    while (list.bytes && list.length) {
        const char *comma = memchr(list.bytes, ',', list.length);
        sg_text key = {list.bytes, comma ? (size_t)(comma - list.bytes) : list.length};
        list = sg_text_after(list, key.length + (comma != NULL));
        uint32_t attr_key = hidden_key(strings, key);
        if (!map_key(
                label_keys, attr_key,
                sg_strings_join(strings, sg_text_of(SG_ATTRIBUTE_PREFIX), key, sg_text_of(""))))
            return false;
        if (!are_labels) label_keys->items[attr_key] = SG_NONE;
    }
    return true;
}

static bool map_fixed_keys(sg_strings *strings, sg_ids *label_keys) {
    return map_key(label_keys, sg_strings_find(strings, sg_text_of(SUBGRAPH_ATTR)),
                   sg_strings_intern(strings, sg_text_of(SG_SUBGRAPH_KEY))) &&
           map_key(label_keys, sg_strings_find(strings, sg_text_of(STRATEGY_ATTR)),
                   sg_strings_intern(strings, sg_text_of(SG_STRATEGY_KEY)));
}

static bool read_node_labels(sg_draft *draft, sg_draft_node *node, sg_ids *label_keys) {
    sg_pool *pool = draft->reader->pool;
    sg_attrs own = sg_draft_attrs(draft, node);
    if (node->op == SG_NONE || !sg_attrs_get(own, SUBGRAPH_ATTR).bytes ||
        !sg_attrs_get(own, STRATEGY_ATTR).bytes)
        return true;
    sg_text list = sg_attrs_get(own, REVIEW_KEYS_ATTR);
    if (list.bytes)
        sg_draft_remove_attr(draft, node, sg_attrs_find(own, sg_text_of(REVIEW_KEYS_ATTR)));
    if (!map_review_keys(&pool->strings, list, true, label_keys) ||
        !map_fixed_keys(&pool->strings, label_keys))
        return false;
    for (uint32_t i = 0; i < node->attrs.count; i++) {
        sg_attr *attr = &draft->attrs.items[node->attrs.first + i];
        uint32_t key = attr->key < label_keys->count ? label_keys->items[attr->key] : SG_NONE;
        if (key != SG_NONE && attr->type == SG_ATTR_STRING &&
            !sg_label_make(pool, sg_strings_get(&pool->strings, key),
                           sg_strings_get(&pool->strings, attr->value), attr))
            return false;
    }
    return map_review_keys(&pool->strings, list, false, label_keys);
}

/* If the file has been edited, an entry may be about a node that has moved. It then counts for
 * nothing. Entries must be in the order of their nodes, so that each node's attributes move once.
 */
static bool read_listed_labels(sg_draft *draft) {
    sg_pool *pool = draft->reader->pool;
    uint32_t last = 0;
    for (uint32_t i = 0; i + ENTRY_SIZE <= draft->listed_labels.count; i += ENTRY_SIZE) {
        const uint32_t *entry = &draft->listed_labels.items[i];
        uint32_t position = sg_number_read(sg_strings_get(&pool->strings, entry[POSITION]));
        sg_draft_node *node = position < draft->nodes.count ? &draft->nodes.items[position] : NULL;
        if (!node || position < last || node->op == SG_NONE || node->name != entry[NAME]) continue;
        last = position;
        sg_attr label;
        if (!sg_label_make(pool, sg_strings_get(&pool->strings, entry[KEY]),
                           sg_strings_get(&pool->strings, entry[VALUE]), &label) ||
            !sg_draft_add_attr(draft, node, label))
            return false;
    }
    return true;
}

sg_status sg_draft_read_labels(sg_draft *draft) {
    const sg_strings *strings = &draft->reader->pool->strings;
    bool ok = true;
    if (sg_strings_find(strings, sg_text_of(SUBGRAPH_ATTR)) != SG_NONE &&
        sg_strings_find(strings, sg_text_of(STRATEGY_ATTR)) != SG_NONE) {
        sg_ids label_keys = {0};
        for (uint32_t id = 0; ok && id < draft->nodes.count; id++)
            ok = read_node_labels(draft, &draft->nodes.items[id], &label_keys);
        free(label_keys.items);
    }
    return ok && read_listed_labels(draft) ? SG_OK : SG_OUT_OF_MEMORY(draft->reader->err);
}

static bool note(sg_label_writer *writer, uint32_t id) {
    if (id == SG_NONE) writer->members.failure = ENOMEM;
    return id != SG_NONE;
}

static void find_own_keys(sg_label_writer *writer) {
    const sg_graph *graph = writer->graph;
    writer->has_own_keys = true;
    note(writer, sg_strings_intern(&writer->own_keys, sg_text_of(STRATEGY_ATTR)));
    note(writer, sg_strings_intern(&writer->own_keys, sg_text_of(SUBGRAPH_ATTR)));
    note(writer, sg_strings_intern(&writer->own_keys, sg_text_of(REVIEW_KEYS_ATTR)));
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        sg_attrs attrs = sg_node_attrs(graph, node);
        for (uint32_t i = 0; !sg_node_is_variable(graph, node) && i < attrs.count; i++)
            note(writer,
                 sg_strings_intern(&writer->own_keys, sg_graph_string(graph, attrs.items[i].key)));
    }
}

/* A review's key serves only if it can stand between commas, no node has it as its own, and no
 * other key is spelled alike. */
static sg_text spell_review_key(sg_label_writer *writer, sg_text key) {
    if (!key.length || memchr(key.bytes, ',', key.length)) return (sg_text){0};
    if (!writer->has_own_keys) find_own_keys(writer);
    uint32_t known = writer->own_keys.texts.count, spelled = hidden_key(&writer->own_keys, key);
    if (!note(writer, spelled)) return (sg_text){0};
    bool serves = spelled < known ? sg_strings_find(&writer->review_keys, key) != SG_NONE
                                  : note(writer, sg_strings_intern(&writer->review_keys, key));
    return serves ? sg_strings_get(&writer->own_keys, spelled) : (sg_text){0};
}

/* Custom hands each attribute to the user's code. */
static bool can_carry_labels(const sg_graph *graph, uint32_t node) {
    sg_attrs own = sg_node_attrs(graph, node);
    return !sg_text_is(sg_pool_op_name(graph->pool, sg_graph_node(graph, node)->op), "Custom") &&
           !sg_attrs_get(own, STRATEGY_ATTR).bytes && !sg_attrs_get(own, SUBGRAPH_ATTR).bytes &&
           !sg_attrs_get(own, REVIEW_KEYS_ATTR).bytes;
}

/* No text if the label cannot be an attribute. */
static sg_text spell_key(sg_label_writer *writer, sg_label label) {
    if (label.level) return (sg_text){0};
    if (label.kind == SG_ATTRIBUTE_LABEL) return spell_review_key(writer, label.attribute);
    return sg_text_of(label.kind == SG_STRATEGY_LABEL ? STRATEGY_ATTR : SUBGRAPH_ATTR);
}

static void write_item(sg_sink *list, sg_text text) {
    if (list->length) sg_sink_print(list, ",");
    sg_json_write_string(list, text);
}

static void list_label(sg_label_writer *writer, uint32_t node, sg_label label) {
    sg_digits digits;
    write_item(&writer->listed, sg_number_text(node, &digits));
    write_item(&writer->listed, sg_node_name_text(writer->graph, node));
    write_item(&writer->listed, label.key);
    write_item(&writer->listed, label.value);
}

static void write_member(sg_sink *members, sg_text key, sg_text value) {
    write_item(members, key);
    sg_sink_print(members, ":");
    sg_json_write_string(members, value);
}

sg_text sg_label_writer_node(sg_label_writer *writer, uint32_t node) {
    sg_attrs attrs = sg_node_attrs(writer->graph, node);
    bool can_carry = can_carry_labels(writer->graph, node);
    sg_sink *keys = &writer->node_keys;
    writer->members.length = keys->length = 0;
    for (uint32_t i = 0; i < attrs.count; i++) {
        sg_label label = sg_label_read(writer->graph->pool, attrs.items[i]);
        if (!label.kind) continue;
        sg_text key = can_carry ? spell_key(writer, label) : (sg_text){0};
        if (!key.bytes) {
            list_label(writer, node, label);
            continue;
        }
        write_member(&writer->members, key, label.value);
        if (label.kind != SG_ATTRIBUTE_LABEL) continue;
        if (keys->length) sg_sink_print(keys, ",");
        sg_sink_put(keys, label.attribute);
    }
    if (keys->length)
        write_member(&writer->members, sg_text_of(REVIEW_KEYS_ATTR), sg_sink_text(keys));
    return sg_sink_text(&writer->members);
}

sg_text sg_label_writer_graph(sg_label_writer *writer) {
    sg_sink *members = &writer->members;
    members->length = 0;
    if (writer->listed.length) {
        sg_sink_print(members, "\"" SG_MXNET_LISTED_LABELS "\":[\"list_str\",[");
        sg_sink_put(members, sg_sink_text(&writer->listed));
        sg_sink_print(members, "]]");
    }
    return sg_sink_text(members);
}

void sg_label_writer_finish(sg_label_writer *writer, sg_sink *sink) {
    if (writer->members.failure || writer->listed.failure || writer->node_keys.failure)
        sink->failure = ENOMEM;
    sg_strings_release(&writer->own_keys);
    sg_strings_release(&writer->review_keys);
    sg_sink_release(&writer->node_keys);
    sg_sink_release(&writer->listed);
    sg_sink_release(&writer->members);
}
