#include "formats/mxnet/labels.h"

#include <errno.h>

#include "graph/labels.h"
#include "support/json_writer.h"

#define STRATEGY_ATTR "__strategy__"
#define SUBGRAPH_ATTR "__subgraph__"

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

static bool map_keys(const sg_draft *draft, sg_ids *label_keys) {
    sg_strings *strings = &draft->reader->pool->strings;
    bool ok = true;
    for (uint32_t i = 0; ok && i < draft->review_keys.count; i++) {
        sg_text key = sg_strings_get(strings, draft->review_keys.items[i]);
        uint32_t attr_key = hidden_key(strings, key);
        ok =
            map_key(label_keys, attr_key,
                    sg_strings_join(strings, sg_text_of(SG_ATTRIBUTE_PREFIX), key, sg_text_of("")));
    }
    return ok &&
           map_key(label_keys, sg_strings_find(strings, sg_text_of(SUBGRAPH_ATTR)),
                   sg_strings_intern(strings, sg_text_of(SG_SUBGRAPH_KEY))) &&
           map_key(label_keys, sg_strings_find(strings, sg_text_of(STRATEGY_ATTR)),
                   sg_strings_intern(strings, sg_text_of(SG_STRATEGY_KEY)));
}

static bool read_node_labels(sg_draft *draft, const sg_draft_node *node, const sg_ids *label_keys) {
    sg_pool *pool = draft->reader->pool;
    sg_attrs own = sg_draft_attrs(draft, node);
    if (node->op == SG_NONE || !sg_attrs_get(own, SUBGRAPH_ATTR).bytes ||
        !sg_attrs_get(own, STRATEGY_ATTR).bytes)
        return true;
    for (uint32_t i = 0; i < node->attrs.count; i++) {
        sg_attr *attr = &draft->attrs.items[node->attrs.first + i];
        uint32_t key = attr->key < label_keys->count ? label_keys->items[attr->key] : SG_NONE;
        if (key != SG_NONE && attr->type == SG_ATTR_STRING &&
            !sg_label_make(pool, sg_strings_get(&pool->strings, key),
                           sg_strings_get(&pool->strings, attr->value), attr))
            return false;
    }
    return true;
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
        ok = map_keys(draft, &label_keys);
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
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        sg_attrs attrs = sg_node_attrs(graph, node);
        for (uint32_t i = 0; !sg_node_is_variable(graph, node) && i < attrs.count; i++)
            note(writer,
                 sg_strings_intern(&writer->own_keys, sg_graph_string(graph, attrs.items[i].key)));
    }
}

/* A review's key serves only if no node has it as its own, and no other key is spelled alike. */
static sg_text spell_review_key(sg_label_writer *writer, sg_text key) {
    if (!writer->has_own_keys) find_own_keys(writer);
    uint32_t known = writer->own_keys.texts.count, spelled = hidden_key(&writer->own_keys, key);
    if (!note(writer, spelled)) return (sg_text){0};
    bool serves = spelled < known ? sg_strings_find(&writer->review_keys, key) != SG_NONE
                                  : note(writer, sg_strings_intern(&writer->review_keys, key));
    return serves ? sg_strings_get(&writer->own_keys, spelled) : (sg_text){0};
}

/* No text if the node cannot carry the label. Custom hands each attribute to the user's code. */
static sg_text spell_key(sg_label_writer *writer, uint32_t node, sg_label label) {
    const sg_graph *graph = writer->graph;
    if (label.level ||
        sg_text_is(sg_pool_op_name(graph->pool, sg_graph_node(graph, node)->op), "Custom"))
        return (sg_text){0};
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
    write_item(&writer->listed,
               sg_graph_string(writer->graph, sg_graph_node(writer->graph, node)->name));
    write_item(&writer->listed, label.key);
    write_item(&writer->listed, label.value);
}

sg_text sg_label_writer_node(sg_label_writer *writer, uint32_t node) {
    sg_attrs attrs = sg_node_attrs(writer->graph, node);
    writer->members.length = 0;
    for (uint32_t i = 0; i < attrs.count; i++) {
        sg_label label = sg_label_read(writer->graph->pool, attrs.items[i]);
        if (!label.kind) continue;
        sg_text key = spell_key(writer, node, label);
        if (!key.bytes) {
            list_label(writer, node, label);
            continue;
        }
        write_item(&writer->members, key);
        sg_sink_print(&writer->members, ":");
        sg_json_write_string(&writer->members, label.value);
    }
    return sg_sink_text(&writer->members);
}

static void write_list(sg_sink *members, const char *key, const sg_sink *items) {
    if (items->failure) members->failure = items->failure;
    if (!items->length) return;
    write_item(members, sg_text_of(key));
    sg_sink_print(members, ":[\"list_str\",[");
    sg_sink_put(members, sg_sink_text(items));
    sg_sink_print(members, "]]");
}

sg_text sg_label_writer_graph(sg_label_writer *writer) {
    sg_sink keys = {0};
    for (uint32_t i = 0; i < writer->review_keys.texts.count; i++)
        write_item(&keys, sg_strings_get(&writer->review_keys, i));
    writer->members.length = 0;
    write_list(&writer->members, SG_MXNET_REVIEW_KEYS, &keys);
    write_list(&writer->members, SG_MXNET_LISTED_LABELS, &writer->listed);
    sg_sink_release(&keys);
    return sg_sink_text(&writer->members);
}

void sg_label_writer_finish(sg_label_writer *writer, sg_sink *sink) {
    if (writer->members.failure) sink->failure = writer->members.failure;
    sg_strings_release(&writer->own_keys);
    sg_strings_release(&writer->review_keys);
    sg_sink_release(&writer->listed);
    sg_sink_release(&writer->members);
}
