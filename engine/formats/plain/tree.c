#include "formats/plain/tree.h"

sg_status sg_tree_read(sg_tree *tree, sg_text source, const char *name, sg_error *err) {
    uint32_t open[SG_JSON_MOST_DEPTH] = {0}, depth = 0;
    tree->err = err;
    if (!(tree->json = sg_json_new(source, name, err))) return SG_OUT_OF_MEMORY(err);
    for (sg_json_token token; (token = sg_json_next(tree->json)).type != SG_JSON_END;) {
        if (token.type == SG_JSON_FAILED) return err->status;
        if (token.type == SG_JSON_OBJECT_END || token.type == SG_JSON_ARRAY_END) {
            depth--;
            tree->branches.items[open[depth]].size = tree->branches.count - open[depth];
            continue;
        }
        if (token.type == SG_JSON_OBJECT || token.type == SG_JSON_ARRAY)
            open[depth++] = tree->branches.count;
        sg_branch branch = {token.type, 1, tree->texts.length, token.text.length, token.end};
        sg_sink_put(&tree->texts, token.text);
        if (tree->texts.failure || !SG_PUSH(tree->branches, branch)) return SG_OUT_OF_MEMORY(err);
    }
    return SG_OK;
}

void sg_tree_release(sg_tree *tree) {
    sg_json_free(tree->json);
    free(tree->branches.items);
    sg_sink_release(&tree->texts);
}

const sg_branch *sg_branch_next(const sg_branch *whole, const sg_branch *previous) {
    if (!whole) return NULL;
    if (previous && previous->type == SG_JSON_KEY) previous++;
    const sg_branch *next = previous ? previous + previous->size : whole + 1;
    return next < whole + whole->size ? next : NULL;
}

uint32_t sg_branch_count(const sg_branch *whole) {
    uint32_t count = 0;
    for (const sg_branch *each = NULL; (each = sg_branch_next(whole, each));) count++;
    return count;
}

sg_status sg_tree_locate(const sg_tree *tree, const sg_branch *branch) {
    if (tree->err->status == SG_ERR_MEMORY) return SG_ERR_MEMORY;
    tree->err->status = SG_ERR_INVALID;
    sg_json_locate(tree->json, branch->end);
    return SG_ERR_INVALID;
}

sg_status sg_tree_refuse(const sg_tree *tree, const sg_branch *branch, const char *what) {
    sg_json_type type = branch->type == SG_JSON_KEY ? SG_JSON_STRING : branch->type;
    sg_json_unexpected(tree->json, (sg_json_token){type, sg_tree_text(tree, branch), branch->end},
                       what);
    return SG_ERR_INVALID;
}

static sg_status refuse_key(const sg_tree *tree, const sg_branch *key, const char *what,
                            const char *const *keys) {
    char words[200];
    int length = snprintf(words, sizeof words, "a key of %s (%s", what, *keys);
    while (*++keys) length += snprintf(words + length, sizeof words - length, ", %s", *keys);
    snprintf(words + length, sizeof words - length, ")");
    return sg_tree_refuse(tree, key, words);
}

sg_status sg_tree_fields(const sg_tree *tree, const sg_branch *object, const char *what,
                         const char *const *keys, unsigned required, const sg_branch **found) {
    SG_TRY(sg_tree_expect(tree, object, SG_JSON_OBJECT, what));
    for (const sg_branch *key = NULL; (key = sg_branch_next(object, key));) {
        unsigned index = 0;
        while (keys[index] && !sg_text_is(sg_tree_text(tree, key), keys[index])) index++;
        if (!keys[index]) return refuse_key(tree, key, what, keys);
        if (found[index]) return sg_tree_refuse(tree, key, "each key once");
        found[index] = key + 1;
    }
    for (unsigned index = 0; index < required; index++) {
        if (found[index]) continue;
        sg_error_set(tree->err, SG_ERR_INVALID, "expected %s to have the key \"%s\"", what,
                     keys[index]);
        return sg_tree_locate(tree, object);
    }
    return SG_OK;
}
