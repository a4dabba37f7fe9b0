/* What is kept of a TFLite file, as the `file` of its pool. In this folder a *subgraph* is TFLite's
 * own: an entry, or a body. The file numbers tensors and operators within each. Their *ids* count
 * through the whole file. */
#ifndef SG_TFLITE_FILE_H
#define SG_TFLITE_FILE_H

#include "formats/tflite/builder.h"
#include "formats/tflite/schema.h"
#include "formats/tflite/tflite.h"
#include "graph/labels.h"

/* The names of metadata entries. */
#define SG_TFLITE_LABELS "sgengine.labels"
#define SG_TFLITE_ORDER "model_control_dependencies"

/* The attributes that no table of options has. */
#define SG_TFLITE_VERSION_KEY "op_version"
#define SG_TFLITE_NEWER_KEY "newer_options"
#define SG_TFLITE_CUSTOM_CODE_KEY "custom_code"
#define SG_TFLITE_CUSTOM_OPTIONS_KEY "custom_options"

/* This custom operator has offsets from the start of the file in its options. */
#define SG_TFLITE_DISPATCH_OP "DISPATCH_OP"

/* With its code after it, this is the name of an operator that is newer than the schema. */
#define SG_TFLITE_NEWER_OP "BUILTIN_"

/* The declaration of a value, and its stored weight, are the bytes of one of these. A new
 * declaration has no `table`, but goes on with a FlatBuffer whose root is that. */
typedef struct {
    const char *table;
    uint32_t id, subgraph; /* Of the file's tensor that it stems from, or SG_NONE. */
} sg_tflite_tensor;

typedef struct {
    const char *table;
    sg_flat_vector operators;
    sg_span tensors; /* Their ids. */
    uint32_t first_operator;
    uint32_t callers, set_up_callers; /* The second counts only CALL_ONCE. */
    bool has_signature;
    uint32_t first_file_id; /* That of its first operator, among the nodes of its graph. */
} sg_tflite_subgraph;

typedef struct {
    sg_storage *content;
    const char *model;
    sg_flat_findings findings;
    SG_ARRAY(sg_tflite_subgraph) subgraphs;
    sg_ids entries; /* Subgraphs. */
    SG_ARRAY(sg_tflite_tensor) tensors;
    sg_ids names; /* For each tensor, a string that no other has. */
    uint32_t operator_count;
    SG_ARRAY(sg_text) buffers;
    SG_ARRAY(sg_text) extents; /* Those of the buffers that have data, once each and in order. */
    sg_text appendix;          /* What follows the model, such as a zip of labels. */
    bool needs_rebuilding;     /* Even as it was read, it cannot be copied table by table. */
    bool has_fixed_offsets;    /* Nothing in it may move. */
} sg_tflite_file;

static inline sg_text sg_tflite_content(const sg_tflite_file *file) {
    return (sg_text){file->content->bytes, file->content->length};
}

static inline bool sg_tflite_is_piece(const sg_graph *graph) { return !graph->source.bytes; }

/* The subgraph that a graph was read from, or SG_NONE. For the model, that of its first entry. */
static inline uint32_t sg_tflite_source(const sg_graph *graph) {
    const sg_tflite_file *file = graph->pool->file;
    const sg_tflite_subgraph *source = (const sg_tflite_subgraph *)graph->source.bytes;
    return source ? (uint32_t)(source - file->subgraphs.items) : SG_NONE;
}

/* The place of a node's entry among the file's. */
static inline uint32_t sg_tflite_entry_of(const sg_graph *graph, uint32_t node) {
    const sg_tflite_file *file = graph->pool->file;
    uint32_t entry = sg_node_extras(graph, node)->entry;
    return entry && file->entries.count > 1 ? entry - 1 : 0;
}

/* survey.c */

/* Checks the file and each index in it, fills in all but `names`, and detaches all but weights. */
sg_status sg_tflite_survey(sg_tflite_file *file, sg_error *err);

/* The data of a metadata entry, or no text. */
sg_text sg_tflite_metadata(const sg_tflite_file *file, const char *name);

bool sg_tflite_is_extent(const sg_tflite_file *file, sg_text bytes);
const char *sg_tflite_code_table(const sg_tflite_file *file, const char *op);
int32_t sg_tflite_code_of(const sg_tflite_file *file, const char *op);
sg_text sg_tflite_custom_options(const sg_tflite_file *file, const char *op);

/* options.c */

/* That of a name as nodes have it. Any name that no built-in operator has is a custom one. */
uint32_t sg_tflite_builtin_code(sg_text name);

typedef struct {
    const char *table;
    const sg_flat_layout *layout; /* NULL if it has none, or their tag is not known. */
    uint32_t slot, tag;           /* Those of the union in the operator. The tag 0 means none. */
} sg_tflite_options;

sg_tflite_options sg_tflite_options_of(const char *op);

/* Gives the subgraphs that they name in turn, and then SG_NONE. */
uint32_t sg_tflite_body_at(sg_tflite_options options, uint32_t index);

/* Adds them to the newest node as attributes. Gives false if memory runs out. */
bool sg_tflite_add_options(sg_graph *graph, sg_tflite_options options);

/* `bodies` has the new index of each of the node's bodies. */
sg_status sg_tflite_put_options(sg_flat_builder *builder, sg_attrs attrs,
                                const sg_flat_layout *layout, const sg_ids *bodies,
                                sg_flat_ref *out, sg_error *err);

/* attrs.c */

extern const sg_typed_attrs sg_tflite_typed_attrs;
extern const sg_node_metadata sg_tflite_labels;

/* It also opens an attribute that is a plain string. */
sg_attr_reader sg_tflite_open_attr(const sg_attrs *attrs, uint32_t index);

/* These add to the newest node, and give false if memory runs out. */
bool sg_tflite_add_attr(sg_graph *graph, const char *key, sg_attr_form form, const sg_item *items,
                        size_t count);

/* What a node keeps of its operator beside the attributes. Most nodes have equal ones. */
typedef struct {
    const char *table; /* NULL unless it has a field that the writer must look up. */
    uint32_t subgraph; /* Set only with that. */
    uint16_t options_slot, options_tag;
} sg_tflite_origin;

bool sg_tflite_add_origin(sg_graph *graph, sg_tflite_origin origin);
bool sg_tflite_find_origin(sg_attrs attrs, sg_tflite_origin *out);

/* tensors.c */

extern const sg_stored_tensors sg_tflite_stored_tensors;

/* With its table found. Without a declaration it has none. */
sg_tflite_tensor sg_tflite_open_tensor(sg_text declaration);

sg_text sg_tflite_data_of(const sg_tflite_file *file, const char *tensor);
bool sg_tflite_is_variable(const char *tensor);

/* The details of its quantization, if they name tensors; else NULL. */
const char *sg_tflite_blocks_of(const char *tensor, const sg_flat_layout **layout);

/* `old` has the sizes that are to stand in for open ones. Other slots of the draft stay. */
void sg_tflite_set_type(sg_flat_builder *builder, sg_flat_draft *draft, const sg_type *type,
                        const char *old);

sg_type sg_tflite_declared_type(const sg_graph *graph, uint32_t value);
void sg_tflite_encode_type(const sg_type *type, sg_text declaration, sg_sink *sink);

/* Puts a new declaration into the sink, and releases the builder. */
void sg_tflite_finish_declaration(sg_flat_builder *builder, const sg_flat_draft *draft,
                                  sg_tflite_tensor old, sg_sink *sink);

/* quantization.c */
extern const sg_declared_quantization sg_tflite_quantization;

/* order.c: fills the zeroed lists as sg_tflite_reader has them. Gives false if memory runs out. */
bool sg_tflite_read_order(const sg_tflite_file *file, sg_lists *awaited);

/* appendix.c */

sg_text sg_tflite_find_zip(sg_text bytes);

/* `position` is where it will start in the new file. */
void sg_tflite_write_appendix(const sg_tflite_file *file, size_t position, sg_sink *sink);

/* read.c and write.c */

sg_status sg_tflite_read(const sg_registry *registry, sg_model_file source, sg_graph **out,
                         sg_error *err);
void sg_tflite_free_file(void *user);
sg_status sg_tflite_write(const sg_registry *registry, sg_graph *graph, sg_destination to,
                          sg_error *err);

#endif
