/* MXNet's control flow says in attributes which of a node's inputs each body reads. */
#include "graph/sources.h"

#include "formats/mxnet/mxnet.h"

/* For _foreach, a list has the body's input for each of the node's inputs in turn. */
static void find_foreach_sources(sg_attrs attrs, sg_source *sources, uint32_t count) {
    static const struct {
        const char *key;
        sg_source_role role;
    } lists[] = {{"in_data_locs", SG_SEEN_SLICED},
                 {"in_state_locs", SG_SEEN_AT_START},
                 {"remain_locs", SG_SEEN_WHOLE}};
    uint32_t position = 0;
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
        sg_text list = sg_attrs_get(attrs, lists[i].key);
        for (uint32_t place; (place = sg_number_next(&list)) != SG_NONE; position++)
            if (place < count) sources[place] = (sg_source){position, lists[i].role};
    }
}

/* For the others, it has the node's input for each of the body's. */
static void read_positions(sg_text list, sg_source *sources, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) sources[i].position = sg_number_next(&list);
}

/* What the loop carries is listed by its places in the second body, and holds for both. */
static bool mark_carried(sg_attrs attrs, uint32_t input_count, sg_source *sources, uint32_t count) {
    sg_text inputs = sg_attrs_get(attrs, "func_input_locs");
    sg_text carried = sg_attrs_get(attrs, "func_var_locs");
    bool *is_carried = SG_ALLOCATE(bool, input_count), ok = is_carried != NULL;
    sg_ids positions = {0};
    for (uint32_t position; ok && (position = sg_number_next(&inputs)) != SG_NONE;)
        ok = SG_PUSH(positions, position);
    for (uint32_t place; ok && (place = sg_number_next(&carried)) != SG_NONE;)
        if (place < positions.count && positions.items[place] < input_count)
            is_carried[positions.items[place]] = true;
    for (uint32_t i = 0; ok && i < count; i++)
        if (sources[i].position < input_count && is_carried[sources[i].position])
            sources[i].role = SG_SEEN_AT_START;
    free(is_carried);
    free(positions.items);
    return ok;
}

bool sg_mxnet_find_sources(const sg_graph *graph, uint32_t node, uint32_t index,
                           sg_source *sources) {
    static const char *const cond_keys[] = {"cond_input_locs", "then_input_locs",
                                            "else_input_locs"};
    const sg_node *record = sg_graph_node(graph, node);
    sg_text op = sg_pool_op_name(graph->pool, record->op);
    sg_attrs attrs = sg_node_attrs(graph, node);
    uint32_t count = sg_node_body(graph, node, index)->inputs.count;
    if (sg_text_is(op, "_while_loop")) {
        read_positions(sg_attrs_get(attrs, index ? "func_input_locs" : "cond_input_locs"), sources,
                       count);
        return mark_carried(attrs, record->inputs.count, sources, count);
    }
    if (sg_text_is(op, "_foreach")) find_foreach_sources(attrs, sources, count);
    if (sg_text_is(op, "_cond") && index < sizeof cond_keys / sizeof *cond_keys)
        read_positions(sg_attrs_get(attrs, cond_keys[index]), sources, count);
    /* A quantized fusion has the ranges of its inputs after those. */
    if (sg_text_starts_with(op, "_sg_mkldnn_")) sg_sources_in_order(graph, node, index, sources);
    return true;
}
