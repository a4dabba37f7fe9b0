/* What the files that keep a column up to date share.
 *
 * An edit makes nodes *stale*. derive.c works out a stale node's outputs from its inputs again,
 * and marks their readers as stale only if a fact has changed. Stale nodes wait in the order of
 * the graph, so a question about one node leaves those after it alone.
 *
 * In a format that infers backwards, a rule may also *teach* facts to its node's inputs. A stale
 * node first takes back what it taught. Once no node is stale, grow.c runs the rules in both
 * directions, and lets facts grow until they stop. */
#ifndef SG_COLUMN_H
#define SG_COLUMN_H

#include "facts/inference.h"
#include "support/walk.h"

enum { SG_IS_STALE = 1, SG_IS_ON_STACK = 2, SG_MAY_GROW = 4, SG_HAS_READS = 8 };

#define SG_SEVERAL_TEACHERS (SG_NONE - 1)

typedef struct {
    uint32_t teacher; /* The reader that has added to the fact, or SG_NONE. */
    /* The most teachings in any chain behind the fact. A fact never rests on a deeper one, which
     * keeps facts from holding each other up in a ring once their ground is gone. */
    uint32_t depth;
} sg_origin;

struct sg_column {
    sg_aspect aspect;
    sg_editor *editor;
    bool is_two_way;
    bool is_solved; /* As of the version and the changes below. */
    bool is_busy;
    bool has_clash; /* A rule has objected to an input, and only growing can tell if that stands. */
    bool has_cycle; /* Then there is no order for the nodes, and any change means a new start. */
    bool reads_others; /* A rule has read another column, so any change means a new start too. */
    uint32_t version, seen_changes;
    sg_error *fault; /* Why it could not be solved, or NULL. */

    SG_ARRAY(sg_fact) facts; /* For each value, as is the next in a two-way column. */
    SG_ARRAY(sg_origin) origins;
    SG_ARRAY(uint8_t) flags; /* For each node, as is the next. */
    sg_ids ranks;            /* No node has a lower one than the producers of its inputs. */

    SG_ARRAY(uint64_t) stale; /* A heap of ranks and nodes. */
    SG_ARRAY(sg_walk_frame) stack;
    sg_ids growing;  /* Nodes whose rules may have more to say. */
    sg_ids untyped;  /* Variables that may need the default type. */
    sg_ids question; /* These two are for one node at a time. */
    sg_ids answer;

    /* For a body. */
    bool is_body;
    sg_ids ends;           /* The facts that it was last given. */
    uint64_t outer_rounds; /* For kinds: the outer graph's `rounds` at that time. */

    sg_ids placeholders; /* For certain shapes: the inputs' symbols that are no real names. */

    /* For kinds. */
    bool has_weights;
    sg_kind_finder finder;
    SG_ARRAY(uint8_t) reads; /* For each edge of a node with SG_HAS_READS. */

    /* While it is busy. */
    sg_rules rules;
    sg_error *err;
};

static inline const sg_graph *sg_column_graph(const sg_column *column) {
    return column->editor->graph;
}

/* column.c; these give NULL or false if memory runs out. */

sg_column *sg_column_new(sg_editor *editor, sg_aspect aspect);
void sg_column_free(sg_column *column);      /* Accepts NULL. */
bool sg_column_make_room(sg_column *column); /* Makes room for what edits have added. */

/* Whether the fact is of use to a caller. */
bool sg_column_is_whole(const sg_column *column, sg_fact fact);

/* stale.c; likewise. */

bool sg_mark_stale(sg_column *column, uint32_t node);
bool sg_mark_readers_stale(sg_column *column, uint32_t value);

/* Marks the nodes that have changed as stale, and mends the ranks. */
bool sg_mark_changes_stale(sg_column *column);

/* Takes back what the node has taught. */
bool sg_unteach(sg_column *column, uint32_t node);

/* Takes the earliest stale node of at most that rank, or gives SG_NONE. */
uint32_t sg_next_stale(sg_column *column, uint32_t most_rank);

/* ask.c: the rule's answer, which is valid until the next. */
sg_status sg_ask_rule(sg_column *column, uint32_t node, sg_rule_answer *answer);

/* variable_kinds.c */

/* Adds the reads of a value to *reads, until that has any of `enough`. */
bool sg_join_reads(sg_column *column, uint32_t value, uint8_t enough, uint8_t *reads);

bool sg_find_variable_kind(sg_column *column, uint32_t value, sg_fact *kind);

/* Marks as stale the variables whose kinds may hang on the reads that have changed. */
bool sg_mark_variable_kinds_stale(sg_column *column, const sg_change *changes, uint32_t count);

/* derive.c */

/* Works out a node's outputs. With `spreads`, a change makes their readers stale. */
sg_status sg_derive(sg_column *column, uint32_t node, bool spreads);

/* Works out the stale nodes up to that rank. */
sg_status sg_settle(sg_column *column, uint32_t most_rank);

/* grow.c */

bool sg_let_grow(sg_column *column, uint32_t node);
sg_status sg_grow_facts(sg_column *column);

/* Adds facts to a body's inputs or outputs. */
sg_status sg_learn_ends(sg_column *column, const sg_ids *values, const sg_fact *facts,
                        const char *side);

/* The two facts together, or 0 if they contradict each other. Both must be known. */
sg_fact sg_merge_facts(const sg_column *column, sg_fact a, sg_fact b);

#endif
