/* What the parts of the TFLite writer share. A file is the FlatBuffer, and then a *tail* with the
 * data of its buffers, so weights are copied straight from where they lie. */
#ifndef SG_TFLITE_WRITER_H
#define SG_TFLITE_WRITER_H

#include "formats/tflite/file.h"

/* The offsets of a FlatBuffer reach 2 GiB. Weights leave this much of that to the tables. */
enum { SG_TFLITE_MOST_TABLE_BYTES = 256 << 20 };

/* labels.c. A zeroed one is empty. */
typedef struct {
    uint32_t checksum;
    sg_strings groups;
    sg_ids group_of, indices; /* For each operator with labels. */
    sg_ids key;
} sg_tflite_labelling;

typedef struct {
    uint32_t subgraph, index, code;
} sg_tflite_place;

/* It must be told of every operator. Gives false if memory runs out. */
bool sg_tflite_note_operator(sg_tflite_labelling *labelling, sg_tflite_place place, sg_attrs attrs,
                             const sg_pool *pool);
void sg_tflite_write_labels(sg_tflite_labelling *labelling, const sg_pool *pool, sg_sink *sink);
void sg_tflite_release_labelling(sg_tflite_labelling *labelling);

typedef struct {
    const sg_storage *storage; /* NULL for the writer's own bytes. */
    sg_text bytes;
    int64_t position; /* From the start of the tail. */
    bool is_in_original;
} sg_tflite_data;

/* tail.c. Set the first three, and zero the rest. */
typedef struct {
    const sg_tflite_file *file;
    size_t start;        /* The size of the FlatBuffer, as an earlier attempt has found it. */
    bool holds_original; /* See sg_flat_builder. */
    bool goes_far;       /* Some data is beyond the reach of an offset, so `start` matters. */
    size_t size, original_size;
    sg_strings keys;
    SG_ARRAY(sg_tflite_data) data; /* By key. */
} sg_tflite_tail;

/* Gives a Buffer. Bytes at one address are written once, and must outlast the tail. */
sg_flat_ref sg_tflite_put_buffer(sg_flat_builder *builder, sg_tflite_tail *tail,
                                 const sg_storage *storage, sg_text bytes);

/* Gives the size of what it has written. */
size_t sg_tflite_write_tail(const sg_tflite_tail *tail, sg_sink *sink);
void sg_tflite_release_tail(sg_tflite_tail *tail);

typedef struct {
    bool is_taken;
    sg_flat_ref table;
    sg_ids order; /* Pairs of operators, of which the second awaits the first. */
} sg_tflite_new_subgraph;

typedef struct {
    const sg_graph *model;
    const sg_tflite_file *file;
    bool is_piece;
    sg_flat_builder builder;
    sg_tflite_tail tail;
    sg_tflite_labelling labelling;
    sg_flat_refs buffers, metadata;
    sg_sink labels, order; /* The data of those entries. */
    sg_error *err;

    /* Only where the model is built anew. */
    SG_ARRAY(sg_tflite_new_subgraph) subgraphs;
    sg_strings body_keys; /* For the bodies that have been written... */
    sg_ids body_indices;  /* ...their places among those. */
    sg_strings code_keys;
    sg_flat_refs codes, signatures;
    bool has_fixed_offsets;
    sg_ids code_of_op; /* By the pool's operators. */
} sg_tflite_writer;

/* Notes a lack of memory, which is reported at the end. */
static inline bool sg_tflite_note(sg_tflite_writer *writer, bool ok) {
    writer->builder.has_failed |= !ok;
    return ok;
}

/* write.c: gives the index of a new buffer. */
uint32_t sg_tflite_add_buffer(sg_tflite_writer *writer, const sg_storage *storage, sg_text bytes);

/* order.c */
void sg_tflite_write_order(const sg_tflite_writer *writer, sg_sink *sink);

/* write_graph.c: fills in the subgraphs, the codes and the signatures. */
sg_status sg_tflite_write_entries(sg_tflite_writer *writer);

/* write_tensors.c: the tensors of one new subgraph. Set the first three, and zero the rest. */
typedef struct {
    sg_tflite_writer *writer;
    const sg_graph *graph;
    uint32_t *index_of; /* By value; borrowed, and all SG_NONE. */
    sg_flat_refs tables;
    sg_ids values;         /* Those that have an index. */
    sg_strings source_ids; /* Tensors of the file that are known by their ids... */
    sg_ids source_indices; /* ...and their new indices. */
} sg_tflite_tensors;

/* Gives the value a tensor if it has none. `name` has no text for the value's own. */
sg_status sg_tflite_add_value(sg_tflite_tensors *tensors, uint32_t value, sg_text name,
                              uint32_t *index);

/* For a tensor that is no value, by its index in a subgraph of the file, which may be -1. */
uint32_t sg_tflite_add_source(sg_tflite_tensors *tensors, uint32_t subgraph, int64_t index);

void sg_tflite_release_tensors(sg_tflite_tensors *tensors);

/* write_operator.c. `place` lacks its code. `bodies` has the new index of each of the node's. */
sg_status sg_tflite_put_operator(sg_tflite_tensors *tensors, uint32_t node, sg_tflite_place place,
                                 const sg_ids *bodies, sg_flat_ref *out);

#endif
