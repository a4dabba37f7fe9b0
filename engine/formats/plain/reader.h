/* What read.c, which reads graphs and nodes, shares with read_value.c. */
#ifndef SG_PLAIN_READER_H
#define SG_PLAIN_READER_H

#include "formats/plain/file.h"
#include "formats/plain/tree.h"

typedef struct {
    sg_tree tree;
    const sg_registry *registry;
    sg_pool *pool;
    sg_sink scratch;
    uint32_t node_count; /* In all graphs. */
    sg_ids key_seen_in;  /* For each string, the latest object that had it as a key. */
} sg_plain_reader;

/* Appends the atom of a branch to the scratch. */
sg_status sg_plain_put_atom(sg_plain_reader *reader, const sg_branch *branch);

/* Interns what the scratch holds, and empties it. */
sg_status sg_plain_keep_scratch(sg_plain_reader *reader, uint32_t *id);

typedef struct {
    bool is_input;
    uint32_t outer_count; /* For an input of a body, how many inputs the body's node has. */
} sg_plain_place;

/* Reads an input of a graph or an output of a node. It does not check its name. */
sg_status sg_plain_read_value(sg_plain_reader *reader, const sg_branch *value, sg_plain_place place,
                              const sg_branch **name, sg_stated *stated);

/* It accepts NULL, which is false. */
sg_status sg_plain_read_flag(const sg_tree *tree, const sg_branch *branch, bool *flag);

#endif
