#include "formats/mxnet/draft.h"

#include "support/walk.h"

sg_status sg_draft_blame(const sg_draft *draft, const sg_draft_node *node) {
    const sg_mxnet_reader *reader = draft->reader;
    sg_text name = sg_strings_get(&reader->pool->strings, node->name);
    if (name.bytes) sg_error_prefix(reader->err, "node '%.*s'", SG_SHOWN(name));
    sg_json_locate(reader->json, node->offset);
    return reader->err->status;
}

bool sg_draft_add_attr(sg_draft *draft, sg_draft_node *node, sg_attr attr) {
    if (!SG_RESERVE(draft->attrs, node->attrs.count + 1)) return false;
    /* Only the span at the array's end can grow, so this one moves there. */
    if (node->attrs.first + node->attrs.count != draft->attrs.count) {
        memcpy(&draft->attrs.items[draft->attrs.count], &draft->attrs.items[node->attrs.first],
               node->attrs.count * sizeof attr);
        node->attrs.first = draft->attrs.count;
        draft->attrs.count += node->attrs.count;
    }
    draft->attrs.items[draft->attrs.count++] = attr;
    node->attrs.count++;
    return true;
}

bool sg_draft_set_attr(sg_draft *draft, sg_draft_node *node, const char *key, sg_text value) {
    sg_strings *strings = &draft->reader->pool->strings;
    sg_attr attr = {.key = sg_strings_intern(strings, sg_text_of(key)), .type = SG_ATTR_STRING};
    attr.value = sg_strings_intern(strings, value);
    if (attr.key == SG_NONE || attr.value == SG_NONE) return false;
    uint32_t index = sg_attrs_find(sg_draft_attrs(draft, node), sg_text_of(key));
    if (index == SG_NONE) return sg_draft_add_attr(draft, node, attr);
    draft->attrs.items[node->attrs.first + index] = attr;
    return true;
}

void sg_draft_remove_attr(sg_draft *draft, sg_draft_node *node, uint32_t index) {
    sg_attr *attr = &draft->attrs.items[node->attrs.first + index];
    node->attrs.count--;
    memmove(attr, attr + 1, (node->attrs.count - index) * sizeof *attr);
}

static uint32_t dependency_at(void *user, uint32_t id, uint32_t position) {
    const sg_draft *draft = user;
    const sg_draft_node *node = &draft->nodes.items[id];
    if (position < node->inputs.count)
        return draft->edges.items[node->inputs.first + position].node;
    position -= node->inputs.count;
    if (position >= node->control_deps.count) return SG_NONE;
    return draft->control_deps.items[node->control_deps.first + position];
}

static sg_status check_id(const sg_draft *draft, uint32_t id, const char *where) {
    if (id < draft->nodes.count) return SG_OK;
    return SG_FAIL(draft->reader->err, SG_ERR_INVALID, "expected a node id below %u in %s, got %u",
                   draft->nodes.count, where, id);
}

static sg_status check_node(sg_draft *draft, uint32_t id) {
    const sg_draft_node *node = &draft->nodes.items[id];
    if (node->op == SG_NONE &&
        (node->inputs.count || node->control_deps.count || node->bodies.count))
        return SG_FAIL(draft->reader->err, SG_ERR_INVALID,
                       "expected a variable to have no inputs, control_deps or subgraphs");
    for (uint32_t i = 0; i < node->inputs.count + node->control_deps.count; i++)
        SG_TRY(check_id(draft, dependency_at(draft, id, i),
                        i < node->inputs.count ? "\"inputs\"" : "\"control_deps\""));
    return SG_OK;
}

static sg_status check_heads(const sg_draft *draft) {
    /* Every node would be dropped. */
    if (draft->nodes.count && !draft->heads.count)
        return SG_FAIL(draft->reader->err, SG_ERR_INVALID, "expected an output in \"heads\"");
    for (uint32_t i = 0; i < draft->heads.count; i++)
        SG_TRY(check_id(draft, draft->edges.items[draft->heads.first + i].node, "\"heads\""));
    return SG_OK;
}

static sg_status check_arg_nodes(const sg_draft *draft) {
    for (uint32_t i = 0; i < draft->arg_nodes.count; i++) {
        uint32_t id = draft->arg_nodes.items[i];
        SG_TRY(check_id(draft, id, "\"arg_nodes\""));
        if (draft->nodes.items[id].op != SG_NONE)
            return SG_FAIL(draft->reader->err, SG_ERR_INVALID,
                           "expected only variables in \"arg_nodes\", but node %u is an operator",
                           id);
    }
    return SG_OK;
}

static sg_status check_references(sg_draft *draft) {
    for (uint32_t id = 0; id < draft->nodes.count; id++)
        if (check_node(draft, id) != SG_OK) return sg_draft_blame(draft, &draft->nodes.items[id]);
    if (check_heads(draft) != SG_OK)
        sg_json_locate(draft->reader->json, draft->heads_offset);
    else if (check_arg_nodes(draft) != SG_OK)
        sg_json_locate(draft->reader->json, draft->arg_nodes_offset);
    else
        return SG_OK;
    return SG_ERR_INVALID;
}

sg_status sg_draft_order(sg_draft *draft, sg_ids *order) {
    SG_TRY(check_references(draft));
    sg_walk walk;
    bool ok = sg_walk_init(&walk, draft->nodes.count, dependency_at, draft);
    for (uint32_t i = 0; ok && i < draft->heads.count; i++)
        ok = sg_walk_from(&walk, draft->edges.items[draft->heads.first + i].node);
    uint32_t cycle = walk.cycle;
    *order = walk.order;
    walk.order = (sg_ids){0};
    sg_walk_release(&walk);
    if (!ok) return SG_OUT_OF_MEMORY(draft->reader->err);
    if (cycle == SG_NONE) return SG_OK;
    sg_error_set(draft->reader->err, SG_ERR_INVALID,
                 "expected a graph without cycles, but this node depends on itself");
    return sg_draft_blame(draft, &draft->nodes.items[cycle]);
}

void sg_draft_release(sg_draft *draft) {
    for (uint32_t i = 0; i < draft->bodies.count; i++) sg_graph_free(draft->bodies.items[i]);
    free(draft->nodes.items);
    free(draft->edges.items);
    free(draft->attrs.items);
    free(draft->own_attrs.items);
    free(draft->control_deps.items);
    free(draft->bodies.items);
    free(draft->arg_nodes.items);
    free(draft->listed_labels.items);
    *draft = (sg_draft){0};
}
