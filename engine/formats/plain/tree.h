/* A JSON text as a tree, since its keys may come in any order. A *branch* is one value. The
 * functions that check one put its line and column in front of their message. */
#ifndef SG_PLAIN_TREE_H
#define SG_PLAIN_TREE_H

#include "formats/json_reader.h"

/* The branches within one follow it directly; in an object, each after its key. */
typedef struct {
    sg_json_type type;
    uint32_t size; /* How many branches it spans, with itself. */
    size_t text, length, end;
} sg_branch;

typedef struct {
    sg_json *json;
    SG_ARRAY(sg_branch) branches; /* The first is the root. */
    sg_sink texts;
    sg_error *err;
} sg_tree;

/* Release the zeroed *tree even if this fails. */
sg_status sg_tree_read(sg_tree *tree, sg_text source, const char *name, sg_error *err);
void sg_tree_release(sg_tree *tree);

static inline sg_text sg_tree_text(const sg_tree *tree, const sg_branch *branch) {
    return (sg_text){sg_sink_text(&tree->texts).bytes + branch->text, branch->length};
}

/* Goes through a list, which may be NULL; or through the keys of an object, whose values are at
 * `key + 1`. Give NULL for the first. It gives NULL after the last. */
const sg_branch *sg_branch_next(const sg_branch *whole, const sg_branch *previous);
uint32_t sg_branch_count(const sg_branch *whole);

/* Says where the error that has been set is, and gives its status. */
sg_status sg_tree_locate(const sg_tree *tree, const sg_branch *branch);

/* Fails with "expected <what>, got <branch>". */
sg_status sg_tree_refuse(const sg_tree *tree, const sg_branch *branch, const char *what);

/* It accepts NULL, which is a key that was left out. */
static inline sg_status sg_tree_expect(const sg_tree *tree, const sg_branch *branch,
                                       sg_json_type type, const char *what) {
    return !branch || branch->type == type ? SG_OK : sg_tree_refuse(tree, branch, what);
}

/* Fills the zeroed `found` with the object's value for each of `keys`, which end with NULL. The
 * first `required` must be there, and no others may be. `what` is such as "a node". */
sg_status sg_tree_fields(const sg_tree *tree, const sg_branch *object, const char *what,
                         const char *const *keys, unsigned required, const sg_branch **found);

#endif
