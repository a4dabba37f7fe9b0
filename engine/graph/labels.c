#include "graph/labels.h"

#include <math.h>

#include "graph/control_labels.h"

/* As many as tell two floats apart. */
enum { FLOAT_DIGITS = 9 };

sg_label sg_label_read(const sg_pool *pool, sg_attr attr) {
    sg_label label = {0};
    if (attr.type != SG_ATTR_FOREIGN ||
        !pool->format->labels->read(sg_strings_get(&pool->strings, attr.value), &label.key,
                                    &label.value))
        return label;
    sg_text key = label.key;
    for (; sg_text_starts_with(key, SG_OUTER_PREFIX); label.level++)
        key = sg_text_after(key, strlen(SG_OUTER_PREFIX));
    if (sg_text_is(key, SG_STRATEGY_KEY)) {
        label.kind = SG_STRATEGY_LABEL;
    } else if (sg_text_is(key, SG_SUBGRAPH_KEY)) {
        label.kind = SG_SUBGRAPH_LABEL;
    } else if (sg_text_starts_with(key, SG_ATTRIBUTE_PREFIX)) {
        label.kind = SG_ATTRIBUTE_LABEL;
        label.attribute = sg_text_after(key, strlen(SG_ATTRIBUTE_PREFIX));
    }
    return label;
}

bool sg_label_make(sg_pool *pool, sg_text key, sg_text value, sg_attr *label) {
    sg_sink field = {0};
    pool->format->labels->encode(key, value, &field);
    *label = (sg_attr){
        .key = sg_strings_intern(&pool->strings, sg_text_of(SG_UNKNOWN_FIELD)),
        .value = field.failure ? SG_NONE : sg_strings_intern(&pool->strings, sg_sink_text(&field)),
        .type = SG_ATTR_FOREIGN};
    sg_sink_release(&field);
    return label->key != SG_NONE && label->value != SG_NONE;
}

bool sg_subgraph_label(sg_pool *pool, sg_text name, sg_attr *label) {
    return sg_label_make(pool, sg_text_of(SG_SUBGRAPH_KEY), name, label);
}

sg_text sg_node_label(const sg_graph *graph, uint32_t node, sg_label_kind kind, uint32_t level) {
    sg_attrs attrs = sg_node_attrs(graph, node);
    for (uint32_t i = 0; i < attrs.count; i++) {
        sg_label label = sg_label_read(graph->pool, attrs.items[i]);
        if (label.kind == kind && label.level == level) return label.value;
    }
    return (sg_text){0};
}

static bool add_label(sg_pool *pool, sg_text key, sg_text value, sg_labels *labels) {
    sg_attr label;
    return sg_label_make(pool, key, value, &label) && SG_PUSH(*labels, label);
}

static bool add_prefixed(sg_pool *pool, const char *prefix, sg_text key, sg_text value,
                         sg_labels *labels) {
    uint32_t whole = sg_strings_join(&pool->strings, sg_text_of(prefix), sg_text_of(""), key);
    return whole != SG_NONE &&
           add_label(pool, sg_strings_get(&pool->strings, whole), value, labels);
}

static void print_item(sg_item_type type, sg_item item, sg_sink *sink) {
    char whole[sizeof "-9223372036854775808"];
    if (type == SG_ITEM_STRING) {
        sg_sink_put(sink, item.text);
    } else if (type == SG_ITEM_INT) {
        snprintf(whole, sizeof whole, "%lld", (long long)item.whole);
        sg_sink_print(sink, whole);
    } else if (isfinite(item.real)) {
        sg_sink_real(sink, item.real, FLOAT_DIGITS);
    } else {
        sg_sink_print(sink, isnan(item.real) ? "nan" : item.real > 0 ? "inf" : "-inf");
    }
}

/* A pass may have given the subgraph an attribute with a type. It is spelled as a review's would
 * be. Gives false for a type that has no spelling. */
static bool print_typed(const sg_typed_attrs *typed, sg_attrs attrs, uint32_t index,
                        sg_sink *sink) {
    sg_attr_reader reader = typed->open(&attrs, index);
    sg_item_type type = reader.form.type;
    if (type != SG_ITEM_STRING && type != SG_ITEM_INT && type != SG_ITEM_FLOAT) return false;
    if (!reader.form.is_list) {
        print_item(type, reader.item, sink);
        return true;
    }
    sg_sink_print(sink, "(");
    for (bool is_first = true; typed->next_in_list(&reader); is_first = false) {
        if (!is_first) sg_sink_print(sink, ", ");
        print_item(type, reader.item, sink);
    }
    sg_sink_print(sink, ")");
    return true;
}

static bool add_attribute(const sg_graph *graph, sg_attrs attrs, uint32_t index,
                          sg_labels *labels) {
    const sg_typed_attrs *typed = graph->pool->format->typed_attrs;
    sg_attr attr = attrs.items[index];
    sg_text key = sg_graph_string(graph, attr.key);
    if (attr.type == SG_ATTR_FOREIGN || sg_text_is(key, SG_CONTROL_LABEL) ||
        sg_text_is(key, SG_CONTROL_WAITS))
        return true;
    if (attr.type == SG_ATTR_STRING || !typed)
        return add_prefixed(graph->pool, SG_ATTRIBUTE_PREFIX, key,
                            sg_graph_string(graph, attr.value), labels);
    sg_sink text = {0};
    bool ok = !print_typed(typed, attrs, index, &text) ||
              (!text.failure &&
               add_prefixed(graph->pool, SG_ATTRIBUTE_PREFIX, key, sg_sink_text(&text), labels));
    sg_sink_release(&text);
    return ok;
}

bool sg_labels_for_members(const sg_graph *graph, uint32_t node, const sg_labels *around,
                           sg_labels *out) {
    sg_pool *pool = graph->pool;
    sg_text strategy = sg_graph_string(graph, sg_node_extras(graph, node)->strategy);
    sg_text name = sg_node_name_text(graph, node);
    bool ok = add_label(pool, sg_text_of(SG_STRATEGY_KEY), strategy, out) &&
              add_label(pool, sg_text_of(SG_SUBGRAPH_KEY), name, out);
    sg_attrs attrs = sg_node_attrs(graph, node);
    for (uint32_t i = 0; ok && i < attrs.count; i++) ok = add_attribute(graph, attrs, i, out);
    for (uint32_t i = 0; ok && i < around->count; i++) {
        sg_label outer = sg_label_read(pool, around->items[i]);
        ok = add_prefixed(pool, SG_OUTER_PREFIX, outer.key, outer.value, out);
    }
    return ok;
}

static void count_replaced(const sg_graph *graph, bool is_held, sg_replaced_labels *found) {
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        const sg_node *record = sg_graph_node(graph, node);
        sg_text old = is_held ? sg_node_label(graph, node, SG_STRATEGY_LABEL, 0) : (sg_text){0};
        if (old.bytes && !sg_text_is(old, SG_HOST_LABEL) && !found->count++) {
            found->first_node = sg_graph_string(graph, record->name);
            found->first_value = old;
        }
        bool holds = record->is_subgraph ? record->is_flat : is_held;
        for (uint32_t i = 0; i < sg_node_extras(graph, node)->bodies.count; i++) {
            const sg_graph *body = sg_node_body(graph, node, i);
            if (body->defines == SG_NONE) count_replaced(body, holds, found);
        }
    }
}

sg_replaced_labels sg_graph_replaced_labels(const sg_graph *graph) {
    sg_replaced_labels found = {0};
    count_replaced(graph, false, &found);
    return found;
}
