/* The graph that every format is read into. Start here.
 *
 * Nodes, values, edges and attributes sit in flat arrays and refer to each other by index. Node
 * order is topological, and is also the order in which nodes read and write a state. An input of
 * the graph is the one output of a node without an operator, a *variable*, which depends on
 * nothing.
 *
 * A graph is built by appending nodes, and does not change after that, so it is shared by counting
 * references; edit/editor.h works on a private copy. The functions that build one fail only when
 * memory runs out. */
#ifndef SG_GRAPH_H
#define SG_GRAPH_H

#include "graph/format.h"
#include "support/intern.h"
#include "support/lists.h"

#ifndef SG_MOST_NODES /* The tests lower it. */
#define SG_MOST_NODES 50000000
#endif

enum { SG_MOST_OUTPUTS = 1000000, SG_MOST_BODY_DEPTH = 32 };

/* What is known of a name of a size. A size is negative if there is none; see facts/symbols.h. */
typedef struct {
    int64_t assumed, claimed; /* The second goes by what is recorded too. */
    bool is_of_input;
} sg_symbol;

/* What engine/facts keeps for a whole model. */
typedef struct {
    sg_strings shapes;       /* See facts/shape.h. */
    bool has_claimed_shapes; /* Some shape was assumed or recorded. */
    bool has_recorded_shapes;
    bool has_resized_inputs; /* One of those is of an input, and is not what its file declares. */
    sg_ids symbol_of;        /* For each string that is a known symbol, its place in... */
    SG_ARRAY(sg_symbol) symbols;
    sg_strings questions; /* See facts/ask.c. */
    sg_lists answers;
    uint32_t answers_version;
} sg_fact_tables;

/* Shared by a graph, its bodies and all graphs made from them, so that ids carry over. */
struct sg_pool {
    size_t references;
    const sg_format *format;
    void *file;            /* What the format's reader has kept for its writer, or NULL. */
    uint32_t opset;        /* The version of the format's own operators, or 0 if they have none. */
    uint64_t file_version; /* That of the file's layout, or 0 if it has none. */
    bool has_no_file;      /* Its graphs were built by a program. */
    bool names_values_elsewhere; /* See sg_stated. */
    bool has_effects;            /* Likewise. */
    bool has_demands;            /* See demands.h. */
    uint32_t runs;               /* Numbers the runs on its graphs, from 1. */
    uint32_t restoring_run;      /* The one that made subgraphs of its file's labels, or 0. */
    sg_text warning;             /* On its file, if any. It is one of the strings. */
    sg_ids entries;              /* The names of its entries, if it has any; see entries.h. */
    sg_strings strings;
    sg_strings ops; /* Each as "domain:name". They are few, so tables indexed by them are small. */
    SG_ARRAY(const struct sg_op *) built_in_ops; /* For each of those; see sg_registry_find_id. */
    sg_fact_tables facts;
};

typedef enum {
    SG_ATTR_STRING,
    SG_ATTR_ENCODED, /* A value of another type, in the format's own encoding. */
    SG_ATTR_FOREIGN  /* Not an attribute, but a field that the reader kept without knowing it. */
} sg_attr_type;

/* The key of a foreign field that has no better one. */
#define SG_UNKNOWN_FIELD "__field__"

typedef struct {
    uint32_t key, value; /* Strings. */
    sg_attr_type type;
} sg_attr;

/* A borrowed view of some attributes. */
struct sg_attrs {
    const sg_strings *strings;
    const sg_attr *items;
    uint32_t count;
    uint32_t opset; /* That of the pool; 0 stands for the newest. */
};

/* How a variable gets its value. */
typedef enum {
    SG_BOUND_BY_NAME, /* It may be dropped when nothing reads it. */
    SG_LISTED,        /* Its file lists it among the inputs. */
    SG_CAPTURED       /* A body reads it from the graph around it; see sg_node_captures. */
} sg_binding;

/* A type and a shape that the file does not have. Either may be missing. */
typedef struct {
    sg_dtype dtype;
    uint32_t shape; /* An sg_fact, or 0. */
} sg_claim;

/* What a caller or a file has said of a value. engine/facts infers what follows from that, and
 * never writes here. */
typedef struct {
    sg_claim assumed;  /* By the caller, of an input. */
    sg_claim recorded; /* In one run of the model. */
    double seconds;    /* What its node took in that run, if it `has_seconds`. */
    sg_tensor *weight; /* The graph holds a reference. May be NULL. */
    bool has_seconds;
    bool is_aux;             /* The weight was given as an auxiliary state. */
    bool is_new;             /* The weight is in no file. */
    bool is_redeclared;      /* Its declaration is not that of the file. */
    bool is_named_elsewhere; /* By a part of its file that is no node, so it must stay in sight. */
    bool has_effect;         /* Its node must run even if nothing reads it, and is not constant. */
    sg_binding binding;
    /* A weight that has not been read, and a type, in the format's encoding. The pool owns them. */
    sg_text stored_weight, declaration;
} sg_stated;

typedef struct {
    uint32_t name;   /* SG_NONE where only its node has one, and empty for an absent output. */
    uint32_t node;   /* The producer. */
    uint32_t stated; /* SG_NONE if there are none. */
} sg_value;

typedef struct {
    uint32_t value; /* SG_NONE for an absent input. */
    bool writes;    /* The node changes the value in place, which makes the value a state. */
} sg_edge;

/* In place of a node's `state`: it gives states their first values, once; or its state is also used
 * outside its graph. No subgraph can hold such a node. */
#define SG_SETS_UP_STATES (SG_NONE - 1)
#define SG_SHARED_STATE SG_NONE

/* What few nodes have. It is kept apart, as nodes take most of a large graph's memory. */
typedef struct {
    uint32_t hidden_outputs; /* Further outputs that are internal to the operator and unread. */
    uint32_t made_by;        /* For a subgraph node, the number of the run that made it, or 0. */
    uint32_t strategy;       /* If so, the name of its strategy. */
    bool shares_function;    /* If so, whether equal ones of that strategy have one definition. */
    bool is_retyped;         /* An edit has given it an input of another type or scale. */
    /* For a node that an edit added: the file ids of the nodes that it replaces, as the bytes of a
     * string. This is that string's id plus one, or 0. */
    uint32_t replaces;
    uint32_t entry; /* Its place among the pool's `entries`, from 1; or 0. */
    /* Equal for the nodes that share a state, such as a variable that they find by its name; or 0.
     * Such a node has an effect, even if nothing reads its outputs. See states.h. */
    uint32_t state;
    sg_span control_deps; /* Nodes that must run first, though this one reads nothing of theirs. */
    sg_span bodies;
} sg_extras;

typedef struct {
    uint32_t name;
    uint32_t op;      /* In the pool's `ops`; SG_NONE for a variable. */
    uint32_t file_id; /* The position in the input file; SG_NONE if it was not there. */
    sg_span inputs;   /* In `edges`. */
    sg_span outputs;  /* In `values`. */
    sg_span attrs;
    uint32_t extras : 28; /* From 1; see sg_node_extras. */
    bool is_subgraph : 1; /* It stands for its one body, input for input and output for output. */
    bool is_flat : 1;     /* If so, a file has its members in its place; see graph/labels.h. */
    bool is_unnamed : 1;  /* Its file gives it no name, so it goes by that of an output. */
    bool is_removed : 1;  /* Only in an editor's private copy. */
} sg_node;

struct sg_graph {
    size_t references;
    sg_pool *pool;
    SG_ARRAY(sg_node) nodes;
    SG_ARRAY(sg_extras) extras;
    SG_ARRAY(sg_value) values;
    SG_ARRAY(sg_edge) edges;
    SG_ARRAY(sg_attr) attrs;
    SG_ARRAY(sg_stated) stated;
    SG_ARRAY(sg_graph *) bodies;
    sg_ids control_deps;
    sg_ids inputs, outputs; /* Values. */
    sg_span own_attrs;      /* Those of the graph itself. */
    sg_text source;         /* The bytes that it was read from, if its writer needs them. */
    uint32_t defines;       /* The operator that its file defines by it, or SG_NONE; not copied. */
    bool is_packed;         /* See sg_graph_new_packed. */
    bool has_new_outputs;   /* They are not those of `source`, nor stand in for them. */
    bool has_new_shapes;    /* A runtime may infer more of it than of its file. */
    bool is_as_read;        /* Saved, it is the model that was read, but for its labels. */
    bool labels_host;       /* A strategy has asked for labels, so the host's nodes get one too. */
};

sg_pool *sg_pool_new(const sg_format *format);
void sg_pool_free(sg_pool *pool); /* Drops a reference. Accepts NULL. */

/* The id of an operator, or SG_NONE if memory runs out. A domain holds no colon. */
uint32_t sg_pool_op(sg_pool *pool, sg_text domain, sg_text name);
sg_text sg_pool_op_domain(const sg_pool *pool, uint32_t op);
sg_text sg_pool_op_bare_name(const sg_pool *pool, uint32_t op);

/* As users write it: with its domain, unless that is the format's own. Accepts SG_NONE. */
sg_text sg_pool_op_name(const sg_pool *pool, uint32_t op);

sg_graph *sg_graph_new(sg_pool *pool);

typedef struct {
    uint32_t nodes, values, edges, inputs, outputs;
} sg_graph_sizes;

/* A graph that is one block with those five arrays, for there may be a million small ones. It must
 * not outgrow them. */
sg_graph *sg_graph_new_packed(sg_pool *pool, sg_graph_sizes sizes);

sg_graph *sg_graph_share(sg_graph *graph); /* Adds a reference, which sg_graph_free drops. */

/* Appends a node and its output values. Gives its id, or SG_NONE. */
uint32_t sg_graph_add_node(sg_graph *graph, uint32_t name, uint32_t op, uint32_t output_count);

/* The node's extras, to change; NULL if memory runs out. */
sg_extras *sg_graph_own_extras(sg_graph *graph, uint32_t node);
bool sg_graph_hide_outputs(sg_graph *graph, uint32_t node, uint32_t count);

/* These add to the newest node. The graph takes a reference of its own to a body. */
bool sg_graph_add_edge(sg_graph *graph, sg_edge edge);
bool sg_graph_add_attr(sg_graph *graph, sg_attr attr);
bool sg_graph_add_string_attr(sg_graph *graph, const char *key, sg_text value);
bool sg_graph_add_control_dep(sg_graph *graph, uint32_t node);
bool sg_graph_add_body(sg_graph *graph, sg_graph *body);

/* Call it before the first node or after the last. */
bool sg_graph_set_own_attrs(sg_graph *graph, sg_attrs attrs);

/* Replaces what is stated of the value. The graph takes a reference of its own to a weight. */
bool sg_graph_set_stated(sg_graph *graph, uint32_t value, sg_stated stated);

/* Fails for a graph that has nodes but no output, as no file could hold them. */
sg_status sg_graph_check_outputs(const sg_graph *graph, sg_error *err);

/* For each value, whether a node writes it; NULL if memory runs out. The caller frees it. */
bool *sg_graph_find_written(const sg_graph *graph);

/* How many of the node's last inputs feed the captured variables of its bodies, one each, in the
 * order of the bodies and of their inputs. */
uint32_t sg_node_captures(const sg_graph *graph, uint32_t node);

/* How many variables have a weight that is not new. */
uint32_t sg_graph_count_given_weights(const sg_graph *graph);

/* Whether the list of inputs has them in the order of their variables. */
bool sg_graph_inputs_follow_nodes(const sg_graph *graph);

static inline sg_text sg_graph_string(const sg_graph *graph, uint32_t id) {
    return sg_strings_get(&graph->pool->strings, id);
}

static inline const sg_node *sg_graph_node(const sg_graph *graph, uint32_t node) {
    return &graph->nodes.items[node];
}

static inline sg_text sg_node_name_text(const sg_graph *graph, uint32_t node) {
    return sg_graph_string(graph, sg_graph_node(graph, node)->name);
}

static inline const sg_extras *sg_node_extras(const sg_graph *graph, uint32_t node) {
    static const sg_extras none = {0};
    uint32_t place = sg_graph_node(graph, node)->extras;
    return place ? &graph->extras.items[place - 1] : &none;
}

/* Gives the ids of `replaces` in rising order, and SG_NONE after the last. */
static inline uint32_t sg_node_replaced_id(const sg_graph *graph, uint32_t node, uint32_t index) {
    sg_text ids = sg_graph_string(graph, sg_node_extras(graph, node)->replaces - 1);
    uint32_t id = SG_NONE;
    if (index < ids.length / sizeof id) memcpy(&id, ids.bytes + index * sizeof id, sizeof id);
    return id;
}

static inline sg_node *sg_graph_newest(sg_graph *graph) {
    return &graph->nodes.items[graph->nodes.count - 1];
}

static inline sg_attrs sg_graph_attrs(const sg_graph *graph, sg_span span) {
    return (sg_attrs){&graph->pool->strings, span.count ? &graph->attrs.items[span.first] : NULL,
                      span.count, graph->pool->opset};
}

static inline sg_attrs sg_node_attrs(const sg_graph *graph, uint32_t node) {
    return sg_graph_attrs(graph, sg_graph_node(graph, node)->attrs);
}

static inline bool sg_node_is_variable(const sg_graph *graph, uint32_t node) {
    return sg_graph_node(graph, node)->op == SG_NONE;
}

/* `ops` has a byte for each operator of the pool, which is 0 unless that is among them. */
static inline bool sg_node_is_among(const sg_graph *graph, uint32_t node, sg_text ops) {
    uint32_t op = sg_graph_node(graph, node)->op;
    return op < ops.length && ops.bytes[op];
}

static inline sg_edge sg_node_input(const sg_graph *graph, uint32_t node, uint32_t position) {
    return graph->edges.items[sg_graph_node(graph, node)->inputs.first + position];
}

static inline uint32_t sg_node_control_dep(const sg_graph *graph, uint32_t node, uint32_t index) {
    return graph->control_deps.items[sg_node_extras(graph, node)->control_deps.first + index];
}

static inline sg_graph *sg_node_body(const sg_graph *graph, uint32_t node, uint32_t index) {
    return graph->bodies.items[sg_node_extras(graph, node)->bodies.first + index];
}

/* Whether it is a subgraph node and still matches its body, which an edit may change. */
static inline bool sg_node_fits_body(const sg_graph *graph, uint32_t node) {
    const sg_node *record = sg_graph_node(graph, node);
    const sg_graph *body = record->is_subgraph ? sg_node_body(graph, node, 0) : NULL;
    return body && body->inputs.count == record->inputs.count &&
           body->outputs.count == record->outputs.count;
}

/* Whether it is a subgraph node that a file has only as labels. */
static inline bool sg_node_is_flat(const sg_graph *graph, uint32_t node) {
    return sg_graph_node(graph, node)->is_flat && sg_node_fits_body(graph, node);
}

/* Whether it is a flat subgraph that was read from labels, and so is no node of the user's file. */
static inline bool sg_node_is_from_labels(const sg_graph *graph, uint32_t node) {
    return graph->pool->restoring_run && sg_node_is_flat(graph, node) &&
           sg_node_extras(graph, node)->made_by == graph->pool->restoring_run;
}

/* Whether it is saved as a subgraph node, with a body that its file does not define already. */
static inline bool sg_node_is_new_call(const sg_graph *graph, uint32_t node) {
    const sg_node *record = sg_graph_node(graph, node);
    return record->is_subgraph && !record->is_flat &&
           sg_node_body(graph, node, 0)->defines != record->op;
}

/* A new output of `node`. */
static inline sg_value sg_value_of(uint32_t node) { return (sg_value){SG_NONE, node, SG_NONE}; }

static inline sg_stated sg_value_stated(const sg_graph *graph, uint32_t value) {
    uint32_t index = graph->values.items[value].stated;
    return index == SG_NONE ? (sg_stated){0} : graph->stated.items[index];
}

static inline bool sg_value_has_effect(const sg_graph *graph, uint32_t value) {
    return graph->pool->has_effects && sg_value_stated(graph, value).has_effect;
}

static inline bool sg_stated_has_weight(sg_stated stated) {
    return stated.weight || stated.stored_weight.bytes;
}

static inline bool sg_stated_has_given_weight(sg_stated stated) {
    return sg_stated_has_weight(stated) && !stated.is_new;
}

static inline bool sg_value_is_absent(const sg_graph *graph, uint32_t value) {
    uint32_t name = graph->values.items[value].name;
    return name != SG_NONE && !sg_graph_string(graph, name).length;
}

static inline uint32_t sg_value_node(const sg_graph *graph, uint32_t value) {
    return graph->values.items[value].node;
}

/* The node that makes an input, or SG_NONE if that is absent. */
static inline uint32_t sg_producer_of(const sg_graph *graph, uint32_t node, uint32_t position) {
    uint32_t value = sg_node_input(graph, node, position).value;
    return value == SG_NONE ? SG_NONE : sg_value_node(graph, value);
}

/* A loop over those of the inputs that are there. For the id `x`, `x_at` is the position. */
#define SG_FOR_EACH_PRODUCER(id, graph, node)                                                      \
    for (uint32_t id##_at = 0, id; id##_at < sg_graph_node(graph, node)->inputs.count; id##_at++)  \
        if (((id) = sg_producer_of(graph, node, id##_at)) != SG_NONE)

/* Which of its node's outputs the value is. */
static inline uint32_t sg_value_index(const sg_graph *graph, uint32_t value) {
    return value - sg_graph_node(graph, sg_value_node(graph, value))->outputs.first;
}

/* The value's own name, or else its variable's, or else `conv_output` (`split_output1` where there
 * are several). A subgraph that was read from labels leaves the names to its members, as its file
 * does. Gives a string id, or SG_NONE if memory runs out. */
uint32_t sg_value_name(const sg_graph *graph, uint32_t value);

/* What a message puts in brackets after the node's name: mostly its operator. */
sg_text sg_node_shown_op(const sg_graph *graph, uint32_t node);

/* Adds ids that are equal for two nodes of a pool with the same operator, attributes, number of
 * outputs and absent inputs. Gives false if memory runs out. */
bool sg_node_add_form(const sg_graph *graph, uint32_t node, sg_ids *form);

/* Whether the key is spelled __name__, which an operator that parses its attributes ignores. */
static inline bool sg_attr_key_is_hidden(sg_text key) {
    return key.length > 4 && sg_text_starts_with(key, "__") && sg_text_ends_with(key, "__");
}

/* The index of the attribute `key`, or SG_NONE. */
uint32_t sg_attrs_find(sg_attrs attrs, sg_text key);

/* Gives no text if there is no such attribute. */
sg_text sg_attrs_get(sg_attrs attrs, const char *key);

#endif
