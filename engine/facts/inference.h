/* The kind, the type and the shape of every value of a graph. Start here.
 *
 * Each *aspect* has a *column*: an array of facts by value, which is filled when it is first asked
 * for. After that it catches up with the editor's list of changes, and works out again only what
 * follows from them. Kinds are found by the engine. Types and shapes come from rules, which the
 * caller runs. column.h says how. */
#ifndef SG_INFERENCE_H
#define SG_INFERENCE_H

#include "edit/editor.h"
#include "facts/kinds.h"
#include "facts/stated.h"

/* What a rule says of one node. Its lists come zeroed. */
typedef struct {
    sg_fact *outputs;
    sg_fact *inputs; /* They count only in a format that infers backwards. */
    /* It follows from the node's operator and attributes and the facts around it alone. */
    bool is_reusable;
} sg_rule_answer;

typedef struct {
    /* It may ask about any graph, and gets this one's facts as they stand. It must return, and must
     * not change this graph. */
    sg_status (*apply)(void *user, sg_aspect aspect, uint32_t node, sg_rule_answer *answer,
                       sg_error *err);
    void *user;
} sg_rules;

typedef struct sg_column sg_column;

/* Fill in the editor, and zero the rest. Release it before the editor gets another graph. */
typedef struct {
    sg_editor *editor;
    sg_column *columns[SG_ASPECT_COUNT];
    uint64_t rounds; /* It rises whenever a fact may have changed. */
} sg_inference;

void sg_inference_release(sg_inference *inference);

/* Whether one of its rules for the aspect is running. */
bool sg_inference_is_busy(const sg_inference *inference, sg_aspect aspect);

/* Brings the facts of one node's outputs up to date, and those of its bodies; or with SG_NONE those
 * of all nodes. It fails at a mismatch, and then fails again in the same words until the graph or
 * the registry changes. */
sg_status sg_infer(sg_inference *inference, sg_aspect aspect, uint32_t node, sg_rules rules,
                   sg_error *err);

/* The fact as it stands. */
sg_fact sg_inferred(const sg_inference *inference, sg_aspect aspect, uint32_t value);

/* A node's kind, once sg_infer has had it. */
sg_kind sg_inferred_node_kind(const sg_inference *inference, uint32_t node);

/* Whether a variable is read, and only as a weight. It needs no rules. */
sg_status sg_infer_is_read_as_weight(sg_inference *inference, uint32_t value, bool *out,
                                     sg_error *err);

/* For the rule of a node with bodies: infers a body from the facts of its inputs and of its
 * outputs, in one list. sg_inferred then has what follows. */
sg_status sg_infer_body(sg_inference *body, sg_aspect aspect, const sg_fact *ends, sg_rules rules,
                        sg_error *err);

/* The same for kinds, from those of the graph that has the node. They must be up to date. */
sg_status sg_infer_body_kinds(sg_inference *body, sg_inference *outer, uint32_t node,
                              uint32_t index, sg_error *err);

#endif
