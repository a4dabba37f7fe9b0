/* A graph together with the indexes that look things up in it and the means to change it.
 *
 * The graph is shared until the first edit, which makes a private copy with the same ids. That copy
 * keeps every id for good, and so breaks the rules of graph.h: its nodes are in no order, some are
 * marked as removed, and its arrays hold stretches that nothing refers to. Only what looks at one
 * node may be given it. For the rest, sg_editor_finish makes a proper graph.
 *
 * The ids that the functions take must not be removed ones. An edit that fails changes nothing. */
#ifndef SG_EDITOR_H
#define SG_EDITOR_H

#include "graph/copy.h"
#include "graph/uses.h"
#include "registry/registry.h"
#include "support/error.h"

/* A node that was added, removed or changed. Either value may be SG_NONE. */
typedef struct {
    uint32_t node;
    uint32_t old_input, new_input; /* What it has ceased to read, and what it has begun to. */
} sg_change;

/* Fill in the first two fields, and zero the rest. It owns a reference to the graph. */
typedef struct {
    sg_graph *graph;
    const sg_registry *registry;
    bool is_edited;
    uint32_t first_added; /* Once it is edited: the nodes from this one on are new. */
    uint32_t removed_count, given_weight_count;
    SG_ARRAY(sg_change) changes;
    bool has_lost_changes; /* There was no memory to list one. */

    bool has_uses;
    sg_uses uses;
    sg_ids newest_named; /* For each string, the newest node of that name... */
    sg_ids older_named;  /* ...and for each node that has been indexed, the one before it. */
    sg_ids remaining;    /* The nodes that are not removed, or none if the list is stale. */
    sg_ids marks;        /* For each node, the last search that met it. */
    uint32_t searches;
    sg_copier extractor; /* Its maps are kept, so that each extraction costs only its own size. */
} sg_editor;

void sg_editor_release(sg_editor *editor);

/* lookup.c; these give NULL or false if memory runs out. */

const sg_uses *sg_editor_uses(sg_editor *editor);
const sg_ids *sg_editor_nodes(sg_editor *editor); /* Those that are not removed. */

/* Whether the model came with weights. New ones do not count. */
bool sg_editor_has_weights(const sg_editor *editor);

/* These list the nodes of one name, from the newest, and end with SG_NONE. */
bool sg_editor_newest_named(sg_editor *editor, sg_text name, uint32_t *node);
uint32_t sg_editor_older_named(const sg_editor *editor, uint32_t node);

/* editor.c */

/* Makes the private copy, unless there is one. Call it before any of the edits below. */
bool sg_editor_begin(sg_editor *editor);

typedef struct {
    sg_text key, value;
    sg_attr_type type;
} sg_setting;

typedef struct {
    sg_text name, op; /* The format's variable_op makes an input of the graph. */
    const uint32_t *inputs;
    const sg_setting *attrs;
    uint32_t input_count, attr_count;
    uint32_t output_count; /* If 0, the registry says. */
} sg_new_node;

sg_status sg_editor_add_node(sg_editor *editor, const sg_new_node *node, sg_error *err);

/* Adds a node like an operator of `from`, a graph of the same pool: with its attributes, its bodies
 * and the names of its outputs. `inputs` has as many values as that node reads. */
sg_status sg_editor_copy_node(sg_editor *editor, const sg_graph *from, uint32_t node,
                              const uint32_t *inputs, sg_error *err);

/* Its readers may be rewired later, as long as that is before the end. */
void sg_editor_remove_node(sg_editor *editor, uint32_t node);

/* No text as the value removes the attribute. If that changes the number of the node's outputs,
 * its values may get new ids. */
sg_status sg_editor_set_attr(sg_editor *editor, uint32_t node, sg_setting setting, sg_error *err);

/* The same for an attribute of the graph itself. */
sg_status sg_editor_set_own_attr(sg_editor *editor, sg_setting setting, sg_error *err);

/* `position` may be one past the last, and `value` SG_NONE. */
sg_status sg_editor_set_input(sg_editor *editor, uint32_t node, uint32_t position, uint32_t value,
                              sg_error *err);

/* The node must have one. */
void sg_editor_remove_last_input(sg_editor *editor, uint32_t node);

/* The new body must have as many inputs and outputs as the old, and the same pool. */
sg_status sg_editor_set_body(sg_editor *editor, uint32_t node, uint32_t index, sg_graph *body,
                             sg_error *err);

/* Makes a plain node of that operator out of a subgraph node. It loses its body and attributes, and
 * keeps its edges and outputs. Where the format has metadata, that names the subgraph. */
sg_status sg_editor_make_opaque(sg_editor *editor, uint32_t node, sg_text op, sg_error *err);

/* Outputs of the graph follow too. The node that makes `new_value` keeps its inputs, and so do the
 * nodes that were added on the way to it. This and the next three give false if memory runs out. */
bool sg_editor_replace(sg_editor *editor, uint32_t old_value, uint32_t new_value);

bool sg_editor_set_outputs(sg_editor *editor, const uint32_t *values, uint32_t count);

bool sg_editor_set_stated(sg_editor *editor, uint32_t value, sg_stated stated);

/* The value must be an operator's output. A writer resolves any clash. */
bool sg_editor_rename_value(sg_editor *editor, uint32_t value, sg_text name);

/* lineage.c */

/* Tells each added node of the finished graph which nodes it replaces. `places` is as below. Gives
 * false if memory runs out. */
bool sg_editor_note_replaced(const sg_editor *editor, const uint32_t *places, sg_graph *finished);

/* finish.c */

/* Validates the graph as it stands, and gives a proper one in depth-first order. `drop_unneeded`
 * leaves out what no output depends on. `places` gets each node's new id, or SG_NONE. */
sg_status sg_editor_finish(const sg_editor *editor, bool drop_unneeded, uint32_t *places,
                           sg_graph **out, sg_error *err);

#endif
