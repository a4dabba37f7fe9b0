/* The bytes of external data that a saved model names. A copy has those in their old places, and
 * zeros between them. */
#ifndef SG_ONNX_USED_DATA_H
#define SG_ONNX_USED_DATA_H

#include "formats/onnx/file.h"

/* What is used of one file. */
typedef struct {
    const sg_storage *source;    /* NULL if the model does not name it. */
    const sg_onnx_place *places; /* In the order of their starts. */
    uint32_t count;
    size_t length; /* That a copy must have. */
} sg_onnx_use;

typedef struct {
    sg_onnx_use *by_file; /* For each entry of the file's `data`. */
    SG_ARRAY(sg_onnx_place) places;
} sg_onnx_uses;

/* Reads a model that was written from `file`. Release `uses` even if it fails. */
sg_status sg_onnx_find_uses(sg_onnx_file *file, const char *path, sg_onnx_uses *uses,
                            sg_error *err);
void sg_onnx_release_uses(sg_onnx_uses *uses);

/* Whether `other` can stand in for the source. */
sg_status sg_onnx_has_used(sg_onnx_use use, const sg_storage *other, bool *out, sg_error *err);

/* The rest comes from `old`, unless that is NULL. Gives whether it has left out no byte. */
bool sg_onnx_copy_used(sg_onnx_use use, const sg_storage *old, sg_file *copy);

#endif
