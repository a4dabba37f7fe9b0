/* What the engine knows of one operator, and what follows from that for a node with given
 * attributes. The built-in records come from scripts/generate. */
#ifndef SG_OP_H
#define SG_OP_H

#include "graph/graph.h"

typedef struct sg_op sg_op;

/* The versions of its domain in which an operator has something; 0 leaves an end open. */
typedef struct {
    uint16_t first, last;
} sg_opsets;

typedef struct {
    const char *name;
    const char *type;         /* In the format's own words, such as "Shape(tuple)". */
    const char *default_text; /* NULL if there is none. */
    const char *description;  /* Likewise. */
    bool is_required;
    sg_opsets opsets; /* A parameter that has changed has an entry for each form. */
} sg_param;

typedef struct {
    const char *name;
    const char *only_if, *equals; /* If set, the input exists only when that parameter is so. */
    const char *initializer;      /* How a variable in this place starts out, or NULL. */
    bool is_state;                /* It counts only if the operator names its states. */
    bool is_optional, is_variadic;
    sg_opsets opsets;
} sg_input;

typedef struct {
    uint32_t count; /* 0 if it is not known. */
    uint32_t visible;
} sg_outputs;

typedef sg_outputs sg_output_rule(const sg_op *op, sg_attrs attrs);

/* Something that a subgraph operator cannot hold. */
typedef struct {
    const char *spelling; /* An operator or "@group". */
    const char *reason;
    const char *unless_attr; /* If set, a node that has this attribute can be held. */
    uint16_t last_opset;     /* If not 0, it can be held in later opsets. */
} sg_exclusion;

/* A node is in the group only if its parameter has this value, and likewise for any others. */
typedef struct {
    const char *group, *param, *equals;
} sg_condition;

/* Each list ends with an entry that is, or starts with, NULL. The pointers come first, which leaves
 * no gaps: every start of a program pays for each page of the thousands of built-in records. */
struct sg_op {
    const char *domain, *name;
    const char *description, *return_type; /* Either may be NULL. */
    const char *const *aliases;
    const char *const *groups;
    const sg_condition *conditions; /* NULL if all its nodes are in all its groups. */
    const sg_param *params;
    const sg_input *inputs;
    const char *key_var_num_args; /* The parameter that holds the count of inputs, or NULL. */

    sg_output_rule *output_rule; /* If set, it replaces `outputs`, which it may read. */
    const char *rule_param;      /* For a rule that serves several operators. */
    const char *output_types; /* A word for each: a type, an input's position, or "?". Or NULL. */

    /* For operators with bodies. */
    const char *body_text_attr; /* If set, a file has the body in this attribute too. */
    const sg_exclusion *cannot_hold;
    bool excludes_in_bodies; /* Nor can it hold a node whose bodies have any of those. */
    bool is_control_flow;
    bool holds_subgraph;
    bool needs_input; /* At least one that it does not write. */

    sg_outputs outputs;
    uint32_t random_with_input; /* If not 0, a node that has this input, from 1, may be random. */

    uint32_t written_inputs; /* A bit for each position. */
    uint32_t write_period;   /* If not 0, those positions repeat every so many inputs. */
    bool names_its_states;   /* `inputs` says which are written, in place of the two above. */
    bool writes_are_known;

    uint16_t removed_in;    /* The version of its domain from which it is gone, or 0. */
    bool inputs_are_exact;  /* `inputs` lists them all, whatever the attributes. */
    bool hides_other_attrs; /* An attribute that is no parameter must be spelled __name__. */

    /* It is a runtime's own, and changes without a new version of its domain. So a node may differ
     * from this record, and a user may describe the operator anew. */
    bool is_provisional;
};

/* The rule of an operator whose `rule_param` is the number of its outputs. */
sg_output_rule sg_outputs_counted;

/* Whether `spelling` is the operator's name, an alias, or "@" and one of its groups. */
bool sg_op_matches(const sg_op *op, sg_text spelling);

/* Whether a node meets the conditions of the group that `spelling` may name. Accepts NULL. */
bool sg_op_admits(const sg_op *op, sg_attrs attrs, sg_text spelling);

/* NULL if there is none. The opset 0 stands for the newest. */
const sg_param *sg_op_param(const sg_op *op, sg_text name, uint32_t opset);

/* A parameter as the node sets it, or else its default, or else no text. */
sg_text sg_op_setting(const sg_op *op, sg_attrs attrs, const char *name);
bool sg_op_flag(const sg_op *op, sg_attrs attrs, const char *name);

/* The input that the node has at `position`, or NULL past the last that has a name. */
const sg_input *sg_op_input(const sg_op *op, sg_attrs attrs, uint32_t position);

/* How many inputs the node should have, or SG_NONE if that is not known. */
uint32_t sg_op_input_count(const sg_op *op, sg_attrs attrs);

/* The same, without the optional ones at the end of a format that may leave inputs out. */
uint32_t sg_op_least_inputs(const sg_op *op, sg_attrs attrs);

sg_outputs sg_op_outputs(const sg_op *op, sg_attrs attrs);
bool sg_op_writes(const sg_op *op, sg_attrs attrs, uint32_t position);

/* Whether the input is a learned parameter, such as a weight or a bias. Accepts NULL. */
bool sg_input_is_weight(const sg_input *input);

/* Whether it is a state that only training writes, as BatchNorm's moving mean is. Accepts NULL. */
bool sg_input_is_statistic(const sg_input *input);

#endif
