/* What the parts of the TFLite reader share. */
#ifndef SG_TFLITE_READER_H
#define SG_TFLITE_READER_H

#include "formats/tflite/file.h"
#include "graph/names.h"
#include "registry/registry.h"

typedef struct {
    sg_graph *graph; /* NULL until it has been read. */
    bool is_being_read;
    uint32_t height; /* Of the bodies within it. */
    size_t size;     /* Its operators, with those of its bodies wherever they run. */
} sg_tflite_body;

typedef struct {
    const sg_registry *registry;
    sg_pool *pool;
    sg_tflite_file *file;
    sg_error *err;
    sg_names names;
    sg_tflite_body *bodies; /* By subgraph. */
    uint32_t *op_of_code;   /* By the index of an operator code. */

    /* By the id of an operator. */
    uint32_t *states;     /* As in sg_extras. */
    sg_lists awaited;     /* The indices of those in its subgraph that must run first. */
    uint32_t *label_sets; /* A place in `label_spans`, or SG_NONE. */
    SG_ARRAY(sg_span) label_spans;
    sg_labels labels;
} sg_tflite_reader;

/* These fill in fields of the reader, and give false if memory runs out. */
bool sg_tflite_find_states(sg_tflite_reader *reader); /* states.c: `states` and `awaited`. */
bool sg_tflite_read_labels(sg_tflite_reader *reader); /* labels.c: the three for labels. */

/* read_graph.c: adds the nodes of a subgraph. `entry` is its name, if the model has several. */
sg_status sg_tflite_read_subgraph(sg_tflite_reader *reader, uint32_t index, sg_text entry,
                                  sg_graph *graph, unsigned depth);

/* Gives the variables the file ids after those of the operators. In a model with one entry, the
 * file id of an operator is then its index. */
void sg_tflite_number_variables(sg_graph *graph, uint32_t operator_count);

#endif
