/* What a graph needs of the model around it: functions, and imports of domains. */
#ifndef SG_ONNX_NEEDS_H
#define SG_ONNX_NEEDS_H

#include "formats/onnx/file.h"
#include "registry/registry.h"

typedef struct {
    sg_ids ops;       /* Those that its nodes and functions use, but for new calls. */
    sg_ids functions; /* Those of the file, in its order. */
    sg_strings domains;
    SG_ARRAY(uint64_t) versions; /* For each of the domains, the least that will do. */
    bool has_new_calls;
    bool declares_in_functions; /* A new function has a value_info. */
} sg_onnx_needs;

/* Fills the zeroed *needs, which must be released even if memory runs out. */
bool sg_onnx_find_needs(const sg_registry *registry, const sg_graph *model, sg_onnx_needs *needs);
void sg_onnx_release_needs(sg_onnx_needs *needs);

/* The version to import, or 0 if the domain's import goes, as it does with its last function. */
uint64_t sg_onnx_version_for(const sg_onnx_needs *needs, const sg_pool *pool, sg_text domain);

#endif
