/* MXNet's weights files: a list of arrays, and then their names or none. */
#ifndef SG_MXNET_PARAMS_H
#define SG_MXNET_PARAMS_H

#include "support/sink.h"
#include "tensor/tensor.h"

typedef struct {
    sg_text name;      /* With its "arg:" or "aux:". No text in a file without names. */
    sg_tensor *tensor; /* NULL for an array that was saved before it had a shape. */
} sg_array_entry;

/* A zeroed list is empty. It owns its tensors, but not the texts of its names. */
typedef struct {
    SG_ARRAY(sg_array_entry) arrays;
    bool has_numpy_shapes; /* MXNet loads such a file only in its numpy mode. */
    sg_storage *file;      /* Holds the names that were read. */
} sg_params;

/* Maps the file and reads only its headers. Release the zeroed *params even if this fails. */
sg_status sg_params_read(const char *path, sg_params *params, sg_error *err);

/* Every array must have a name and a tensor. Any failure is left in the sink. */
void sg_params_write(const sg_params *params, sg_sink *sink);

void sg_params_release(sg_params *params);

/* MXNet's number for a type, in these files and in the attribute __dtype__. */
uint32_t sg_mxnet_dtype_code(sg_dtype dtype);

#endif
