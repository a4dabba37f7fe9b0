/* What is kept of an ONNX file, as the `file` of its pool. */
#ifndef SG_ONNX_FILE_H
#define SG_ONNX_FILE_H

#include <limits.h>

#include "formats/onnx/onnx.h"
#include "formats/onnx/schema.h"

typedef struct {
    sg_text field;  /* The whole of it, in the model. */
    uint32_t op;    /* That of its calls. */
    uint32_t older; /* Another overload of the same name, or SG_NONE. */
    bool is_called; /* By a node of a graph that was read. */
    bool is_tried;  /* To read it as a graph. */
    bool is_being_read, is_recursive;
    bool has_stood_in; /* For a call. */
    sg_graph *body;    /* Only while the file is read. */
    uint32_t height;
    size_t size; /* Its nodes, with those of the functions that they call. */
} sg_onnx_function;

typedef struct {
    sg_storage *content;
    char *real_path;
} sg_onnx_data;

/* Tables with an entry for each string of the pool. They are left clean and used again, so that a
 * small function or piece costs only its own size. */
typedef struct {
    /* The value of that name in the graph being read, or SG_NONE. Bodies are read before the names
     * of their graph are entered, so one table serves them all. */
    sg_ids value_named;
    /* For writing: whether a value in sight has that name, and the last graph in which a node had
     * that name. */
    sg_ids is_in_sight, node_named_in;
    uint32_t graph_count;
} sg_onnx_scratch;

typedef struct {
    sg_storage *content;
    sg_onnx_scratch scratch;

    sg_strings domains;          /* Those that it imports, as the pool spells them... */
    SG_ARRAY(uint64_t) versions; /* ...and their versions. */

    SG_ARRAY(sg_field) other_fields; /* Those of the model that are no functions. */
    SG_ARRAY(sg_onnx_function) functions;
    sg_strings function_domains;
    sg_ids function_of_op; /* The newest of that name. */

    char *folder;                /* Its real path; NULL if the model is from no file. */
    char *real_folder;           /* That of the file itself, if the model's path is a link. */
    sg_strings locations;        /* Of external data... */
    SG_ARRAY(sg_onnx_data) data; /* ...and the files there. */
} sg_onnx_file;

static inline sg_text sg_onnx_model(const sg_onnx_file *file) {
    return (sg_text){file->content->bytes, file->content->length};
}

static inline uint32_t sg_onnx_function_of(const sg_onnx_file *file, uint32_t op) {
    return op < file->function_of_op.count ? file->function_of_op.items[op] : SG_NONE;
}

/* A piece holds its own data. Only a whole model goes on naming the file's. */
static inline bool sg_onnx_is_piece(const sg_graph *graph) { return !graph->source.bytes; }

/* The default domain has two spellings in files, and a third in a pool. */
static inline sg_text sg_onnx_domain(sg_text given) {
    return !given.length || sg_text_is(given, "ai.onnx") ? sg_text_of(sg_onnx_format.name) : given;
}

/* attrs.c: puts the fields of an AttributeProto that holds a string, but for its name. */
void sg_onnx_put_string_value(sg_message *message, sg_text value);

/* types.c: the type in a ValueInfoProto. */
sg_type sg_onnx_read_type(sg_text declaration);
void sg_onnx_put_type(sg_message *message, const sg_type *type);

/* survey.c: checks the wire format, the nesting and the tensors, and maps external data. It
 * detaches the file's content, all but the data of tensors that have at least so many bytes. */
enum { SG_ONNX_LEAST_LEFT_ON_DISK = 64 * 1024 };
sg_status sg_onnx_survey(sg_onnx_file *file, sg_error *err);

/* external.c */

typedef struct {
    char text[PATH_MAX];
} sg_onnx_path;

sg_status sg_onnx_join_path(sg_text folder, sg_text location, sg_onnx_path *path, sg_error *err);

/* Both are real paths. */
bool sg_onnx_lies_in(const char *path, sg_text folder);

static inline bool sg_onnx_is_external(sg_text tensor) {
    return sg_wire_find(tensor, TENSOR_LOCATION).number == SG_DATA_IS_EXTERNAL;
}

/* Where the data of an external tensor lies. */
typedef struct {
    sg_storage *storage;
    sg_text bytes;
} sg_onnx_extent;

/* The same, as a place in a file of `data`. */
typedef struct {
    uint32_t file;
    size_t start, end;
    size_t stated_end; /* A tensor may claim more bytes than its shape needs. */
} sg_onnx_place;

sg_status sg_onnx_find_place(sg_onnx_file *file, sg_text tensor, sg_onnx_place *out, sg_error *err);

/* Maps the tensor's file if that is new, so it cannot fail once the survey has passed. */
sg_status sg_onnx_find_external(sg_onnx_file *file, sg_text tensor, sg_onnx_extent *out,
                                sg_error *err);

#endif
