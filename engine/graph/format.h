/* All that the rest of sgengine knows of a file format. Each folder of engine/formats fills in one
 * sg_format, and formats/formats.c lists them. Other code asks what a format can do, and never
 * which format it is. A member that is called optional may be NULL. */
#ifndef SG_FORMAT_H
#define SG_FORMAT_H

#include "support/store.h"
#include "tensor/tensor.h"

typedef struct sg_attrs sg_attrs;
typedef struct sg_catalog sg_catalog;
typedef struct sg_params sg_params;
typedef struct sg_pool sg_pool;
typedef struct sg_registry sg_registry;
typedef struct sg_source sg_source;

/* The type of a value, as a file spells it out. */
typedef struct {
    sg_dtype dtype;
    bool has_shape;
    sg_shape shape;                /* A size that is not fixed is negative... */
    sg_text symbols[SG_MOST_RANK]; /* ...and may have a name. */
    sg_dtype item;                 /* The type of the tensors in a container, if that is known. */
} sg_type;

typedef enum {
    SG_ITEM_OPAQUE, /* Only the format can read it. */
    SG_ITEM_FLOAT,
    SG_ITEM_INT,
    SG_ITEM_BOOL,
    SG_ITEM_STRING,
    SG_ITEM_TENSOR,
    SG_ITEM_BODY,
    SG_ITEM_NULL
} sg_item_type;

/* The value of a typed attribute, or one entry of it if it is a list. */
typedef struct {
    double real;
    int64_t whole;           /* Also the index of a body. */
    sg_text text;            /* Also a stored tensor, when it is read... */
    const sg_tensor *tensor; /* ...and this when it is written. */
} sg_item;

typedef struct {
    sg_item_type type;
    bool is_list;
} sg_attr_form;

/* Goes through the items of an attribute. It owns nothing. */
typedef struct {
    sg_attr_form form;
    sg_item item;      /* The only one, or the latest of a list. */
    sg_text rest, run; /* For the format's own use. */
} sg_attr_reader;

/* For a format whose attributes are not all strings. */
typedef struct {
    sg_attr_reader (*open)(const sg_attrs *attrs, uint32_t index);
    bool (*next_in_list)(sg_attr_reader *reader);
    /* Gives the value of an SG_ATTR_ENCODED. Any failure is left in the sink. */
    void (*encode)(sg_text key, sg_attr_form form, const sg_item *items, size_t count,
                   sg_sink *sink);
} sg_typed_attrs;

/* For a format that has its weights in the graph's file, in variables and in attributes. Such a
 * tensor is *stored* until it is asked for. */
typedef struct {
    sg_type (*type_of)(sg_text stored);
    /* *out is NULL if no sg_tensor can hold it. The caller frees it. */
    sg_status (*read)(const sg_pool *pool, sg_text stored, sg_tensor **out, sg_error *err);
} sg_stored_tensors;

/* A real number is (whole - zero point) * scale. Either tensor may be NULL. */
typedef struct {
    sg_tensor *scales, *zero_points;
    int64_t axis;       /* It counts only where there are several scales. */
    int64_t block_size; /* 0 if each place along the axis has its own. */
} sg_quantization;

/* For a format whose values declare their quantization. */
typedef struct {
    /* The caller frees the tensors of the zeroed *out, even if this fails. */
    sg_status (*read)(const sg_pool *pool, sg_text declaration, sg_quantization *out,
                      sg_error *err);
    /* Gives the declaration with that quantization, whose tensors are float32 and int64 in memory,
     * and which has no blocks. Any failure is left in the sink. */
    void (*encode)(const sg_quantization *quantization, sg_text declaration, sg_sink *sink);
} sg_declared_quantization;

/* For a format that has its weights in a file of their own. */
typedef struct {
    /* Release the zeroed *params even if this fails. */
    sg_status (*read)(const char *path, sg_params *params, sg_error *err);
    /* Every array must have a name and a tensor. Any failure is left in the sink. */
    void (*write)(const sg_params *params, sg_sink *sink);
} sg_params_files;

/* For pairs of texts on a node, such as its metadata or labels. Each is an SG_ATTR_FOREIGN. */
typedef struct {
    /* Gives false if that field is something else. The texts point into it. */
    bool (*read)(sg_text field, sg_text *key, sg_text *value);
    void (*encode)(sg_text key, sg_text value, sg_sink *sink); /* A failure is left in the sink. */
} sg_node_metadata;

/* Where a model is written. Without a folder, as in memory or in a pipe, the last two are NULL, and
 * the sink must get all that the model needs. */
typedef struct {
    sg_sink *sink;
    const char *path;
    sg_batch *batch; /* For further files beside it. */
    sg_store *store; /* Beside it, for the weights of a piece; NULL if each is to hold its own. */
} sg_destination;

/* A file that has been mapped or read. */
typedef struct {
    sg_storage *content;
    const char *path; /* NULL if it has none. */
    const char *name; /* For messages. */
} sg_model_file;

typedef struct {
    const char *name; /* Also the domain of operators that are named without one. */

    /* Operators. */
    const sg_catalog *const *catalogs;  /* Ends with NULL. */
    const char *variable_op;            /* What stands in place of an operator for a variable. */
    const char *subgraph_op;            /* The subgraph operator that its own runtime can run. */
    const char *subgraph_domain;        /* Its domain; NULL if files have none but the format's. */
    const char *const *claimed_domains; /* How those of runtimes start. Optional; ends with NULL. */
    /* Optional: the version of a domain that the file imports, or 0. */
    uint64_t (*imported_version)(const sg_pool *pool, sg_text domain);
    /* Optional: whether its file has a function for the operator. */
    bool (*defines)(const sg_pool *pool, uint32_t op);

    /* Files. `recognizes` is NULL for the default format, which gets what no other takes.
     * Of several that recognize a file, the last in the list gets it. */
    bool (*recognizes)(sg_text content, const char *name);
    /* The graph may take a reference to the content. The caller frees *out. */
    sg_status (*read)(const sg_registry *registry, sg_model_file file, sg_graph **out,
                      sg_error *err);
    /* If this fails, it has written nothing. A failure of the sink itself is left in the sink. */
    sg_status (*write)(const sg_registry *registry, sg_graph *graph, sg_destination to,
                       sg_error *err);
    /* Optional, for a model that may name further files beside its own. It adds to the batch those
     * that are missing beside `path`, which may be NULL, and fails if the batch would replace any.
     */
    sg_status (*bring_side_files)(const sg_graph *graph, const char *path, sg_batch *batch,
                                  sg_error *err);
    void (*write_empty)(uint32_t opset, sg_sink *sink); /* A file without nodes. */
    void (*free_file)(void *file);                      /* Releases a pool's `file`. Optional. */
    const sg_typed_attrs *typed_attrs;                  /* Optional, as are the next three. */
    const sg_node_metadata *node_metadata;
    const sg_stored_tensors *stored_tensors;
    const sg_params_files *params_files;
    const sg_node_metadata *labels; /* See graph/labels.h. They may be among the metadata. */
    bool labels_host;               /* Its runtime reads a label on the host's nodes too. */

    /* Nodes and bodies. */
    bool inputs_may_be_absent;
    bool drops_unread_inputs;  /* Its runtime does so when it loads a body. */
    const char *why_no_passes; /* Optional: the error for a pass that edits. */
    /* Optional: whether the node names its inputs itself. If so, it sets the position of that one,
     * or leaves it. */
    bool (*find_input)(sg_attrs attrs, sg_text role, uint32_t *position);
    /* Optional: an attribute that counts a subgraph node's last inputs, which its body lacks. */
    const char *extra_inputs_attr;
    /* Optional: fills in what it knows for sg_body_sources, and gives false if memory runs out. */
    bool (*find_sources)(const sg_graph *graph, uint32_t node, uint32_t index, sg_source *sources);
    /* Optional, for a call that has no body, as that depends on its attributes. *out is the body
     * that it stands for as it is now, which the caller frees, or NULL. `depth` counts the bodies
     * around the call. It gives false if memory runs out. */
    bool (*specialize)(const sg_graph *graph, uint32_t node, unsigned depth, sg_graph **out);

    /* Optional, for a format whose outputs keep their names when an edit gives them other values.
     * Each call gives the next one's, or no text. *rest starts as the graph's `source`. */
    sg_text (*next_output_name)(sg_text *rest);

    /* Types and shapes. */
    const sg_dtype *dtypes_by_code; /* By the numbers in its files; NULL if those have names. */
    uint32_t dtype_code_count;
    sg_type (*declared_type)(const sg_graph *graph, uint32_t value); /* Zeroed if there is none. */
    /* Optional: whether whoever runs the model may give another tensor in place of this weight. If
     * so, *declared gets the type that it must have. */
    bool (*is_overridable)(const sg_graph *graph, uint32_t value, sg_type *declared);
    /* Optional: gives a `declaration` for sg_stated, in place of the `old` one if there is any. A
     * failure is left in the sink. */
    void (*encode_type)(const sg_type *type, sg_text old, sg_sink *sink);
    const sg_declared_quantization *quantization; /* Optional. */
    bool enforces_declarations;    /* Its runtime refuses an input that differs from its own. */
    bool has_certain_declarations; /* Those of all values hold in every run. */
    bool has_symbolic_sizes; /* Without them, a shape is of use only if all its sizes are known. */
    bool infers_backwards;   /* A rule may tell of a node's inputs too. */
    sg_dtype default_dtype;  /* That of an input which has only a shape. */
} sg_format;

/* The format's number for a type, or dtype_code_count. */
static inline uint32_t sg_format_dtype_code(const sg_format *format, sg_dtype dtype) {
    uint32_t code = 0;
    while (code < format->dtype_code_count && format->dtypes_by_code[code] != dtype) code++;
    return code;
}

static inline sg_dtype sg_format_dtype(const sg_format *format, uint64_t code) {
    return code < format->dtype_code_count ? format->dtypes_by_code[code] : SG_DTYPE_UNKNOWN;
}

#endif
