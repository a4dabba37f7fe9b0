/* The changes that MXNet 1.9.1 makes when it loads a file of an earlier version. The result states
 * the present version, so MXNet will not make them again; nor would it, ever, inside a body. */
#include "formats/mxnet/draft.h"

#define VERSION_KEY "mxnet_version"

enum { VERSION_IF_ABSENT = 800 };

/* Each gives false if memory runs out. */
typedef bool node_upgrade(sg_draft *draft, uint32_t id);

static sg_draft_node *input_variable(const sg_draft *draft, const sg_draft_node *node,
                                     uint32_t position) {
    sg_draft_node *input =
        &draft->nodes.items[draft->edges.items[node->inputs.first + position].node];
    return input->op == SG_NONE ? input : NULL;
}

/* The node that a hint with this prefix is about: "" for this one, "weight_" for that input. */
static sg_draft_node *hint_target(const sg_draft *draft, sg_draft_node *node, sg_text prefix) {
    const sg_op *op = sg_draft_op(draft, node);
    if (!prefix.length) return node;
    prefix.length--;
    for (uint32_t i = 0; op && i < node->inputs.count; i++) {
        const sg_input *input = sg_op_input(op, sg_draft_attrs(draft, node), i);
        if (!input) break;
        if (sg_text_is(prefix, input->name)) return input_variable(draft, node, i);
    }
    return NULL;
}

static bool hide_hint(sg_draft *draft, sg_draft_node *node, const char *bare, const char *hidden) {
    const sg_strings *strings = &draft->reader->pool->strings;
    for (uint32_t i = node->attrs.count; i-- > 0;) {
        sg_attr attr = draft->attrs.items[node->attrs.first + i];
        sg_text key = sg_strings_get(strings, attr.key);
        if (attr.type != SG_ATTR_STRING || !sg_text_ends_with(key, bare)) continue;
        sg_text prefix = {key.bytes, key.length - strlen(bare)};
        sg_draft_node *target = hint_target(draft, node, prefix);
        if (!target) continue;
        sg_text value = sg_strings_get(strings, attr.value);
        sg_draft_remove_attr(draft, node, i);
        if (!sg_draft_set_attr(draft, target, hidden, value)) return false;
    }
    return true;
}

static bool hide_hints(sg_draft *draft, uint32_t id) {
    sg_draft_node *node = &draft->nodes.items[id];
    return hide_hint(draft, node, "ctx_group", "__ctx_group__") &&
           hide_hint(draft, node, "lr_mult", "__lr_mult__") &&
           hide_hint(draft, node, "wd_mult", "__wd_mult__") &&
           hide_hint(draft, node, "force_mirroring", "__force_mirroring__") &&
           hide_hint(draft, node, "mirror_stage", "__mirror_stage__");
}

/* Appends a variable, and an edge to it. As in MXNet, it gets its operator's attributes. */
static bool add_variable(sg_draft *draft, sg_draft_node owner, const char *role) {
    sg_strings *strings = &draft->reader->pool->strings;
    sg_text owner_name = sg_strings_get(strings, owner.name);
    sg_draft_node variable = {
        .offset = owner.offset,
        .name = sg_strings_join(strings, owner_name, sg_text_of(owner_name.length ? "_" : ""),
                                sg_text_of(role)),
        .op = SG_NONE,
        .attrs = {draft->attrs.count, owner.attrs.count},
    };
    for (uint32_t i = 0; i < owner.attrs.count; i++)
        if (!SG_PUSH(draft->attrs, draft->attrs.items[owner.attrs.first + i])) return false;
    return variable.name != SG_NONE &&
           SG_PUSH(draft->edges, ((sg_draft_edge){.node = draft->nodes.count})) &&
           SG_PUSH(draft->nodes, variable);
}

/* The oldest files leave out auxiliary states. */
static bool add_missing_inputs(sg_draft *draft, uint32_t id) {
    sg_draft_node node = draft->nodes.items[id];
    const sg_op *op = sg_draft_op(draft, &node);
    if (!op || op->key_var_num_args) return true;
    uint32_t count = sg_op_input_count(op, sg_draft_attrs(draft, &node));
    if (count == SG_NONE || count <= node.inputs.count) return true;
    draft->nodes.items[id].inputs = (sg_span){draft->edges.count, count};
    for (uint32_t i = 0; i < node.inputs.count; i++)
        if (!SG_PUSH(draft->edges, draft->edges.items[node.inputs.first + i])) return false;
    for (uint32_t i = node.inputs.count; i < count; i++)
        if (!add_variable(draft, node, sg_op_input(op, sg_draft_attrs(draft, &node), i)->name))
            return false;
    return true;
}

static bool add_initializers(sg_draft *draft, uint32_t id) {
    const sg_draft_node *node = &draft->nodes.items[id];
    const sg_op *op = sg_draft_op(draft, node);
    for (uint32_t i = 0; op && i < node->inputs.count; i++) {
        const sg_input *input = sg_op_input(op, sg_draft_attrs(draft, node), i);
        if (!input) break;
        sg_draft_node *variable = input_variable(draft, node, i);
        if (input->initializer && variable &&
            !sg_attrs_get(sg_draft_attrs(draft, variable), "__init__").bytes &&
            !sg_draft_set_attr(draft, variable, "__init__", sg_text_of(input->initializer)))
            return false;
    }
    return true;
}

/* An axis of -1 used to mean all axes, which is now said by giving none. */
static bool drop_old_axis(sg_draft *draft, uint32_t id) {
    sg_draft_node *node = &draft->nodes.items[id];
    const sg_op *op = sg_draft_op(draft, node);
    sg_attrs attrs = sg_draft_attrs(draft, node);
    if (op && (strcmp(op->name, "argmax") == 0 || strcmp(op->name, "argmin") == 0) &&
        sg_text_is(sg_attrs_get(attrs, "axis"), "-1"))
        sg_draft_remove_attr(draft, node, sg_attrs_find(attrs, sg_text_of("axis")));
    return true;
}

static const struct {
    uint32_t below_version;
    node_upgrade *apply;
} upgrades[] = {
    {SG_MXNET_VERSION, hide_hints},
    {900, add_missing_inputs},
    {904, add_initializers},
    {905, drop_old_axis},
};

static sg_status read_version(const sg_draft *draft, uint32_t *version) {
    static const char start[] = "[\"int\",";
    sg_text text = sg_attrs_get(sg_draft_own_attrs(draft), VERSION_KEY);
    *version = text.bytes ? SG_NONE : VERSION_IF_ABSENT;
    if (sg_text_starts_with(text, start) && sg_text_ends_with(text, "]"))
        *version =
            sg_number_read((sg_text){text.bytes + strlen(start), text.length - strlen(start) - 1});
    if (*version != SG_NONE) return SG_OK;
    sg_error_set(draft->reader->err, SG_ERR_INVALID,
                 "expected \"" VERSION_KEY "\" to be like [\"int\", 10901], got %.*s",
                 SG_SHOWN(text));
    sg_json_locate(draft->reader->json, draft->own_attrs_offset);
    return SG_ERR_INVALID;
}

static bool raise_version(sg_draft *draft) {
    sg_strings *strings = &draft->reader->pool->strings;
    sg_digits digits;
    sg_attr attr = {.type = SG_ATTR_ENCODED};
    attr.key = sg_strings_intern(strings, sg_text_of(VERSION_KEY));
    attr.value = sg_strings_join(strings, sg_text_of("[\"int\","),
                                 sg_number_text(SG_MXNET_VERSION, &digits), sg_text_of("]"));
    if (attr.key == SG_NONE || attr.value == SG_NONE) return false;
    uint32_t index = sg_attrs_find(sg_draft_own_attrs(draft), sg_text_of(VERSION_KEY));
    if (index == SG_NONE) return SG_PUSH(draft->own_attrs, attr);
    draft->own_attrs.items[index] = attr;
    return true;
}

sg_status sg_draft_upgrade(sg_draft *draft, sg_ids *order) {
    uint32_t version;
    SG_TRY(read_version(draft, &version));
    if (version >= SG_MXNET_VERSION) return SG_OK;
    bool ok = raise_version(draft);
    for (size_t step = 0; step < sizeof upgrades / sizeof *upgrades; step++)
        for (uint32_t i = 0; ok && version < upgrades[step].below_version && i < order->count; i++)
            ok = upgrades[step].apply(draft, order->items[i]);
    if (!ok) return SG_OUT_OF_MEMORY(draft->reader->err);
    if (draft->nodes.count == draft->file_node_count) return SG_OK;
    free(order->items);
    *order = (sg_ids){0};
    return sg_draft_order(draft, order);
}
