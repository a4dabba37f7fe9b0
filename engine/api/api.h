/* The records behind the types of sgengine.h. Their texts are kept by the engine's registry. */
#ifndef SG_API_H
#define SG_API_H

#include "plan/strategy.h"
#include "registry/define.h"

/* NULL, or a list that ends with NULL and that the registry keeps, so a run can hold on to it. */
typedef const char *const *sg_op_list;

/* At most one of `ops`, `supports` and `selector.select` is set. */
typedef struct {
    const char *name, *op;
    sg_op_list ops;
    sg_node_callback *supports;
    sg_selector_callbacks selector;
    void *select_user;
    sg_review_callback *review;
    void *review_user;
    sg_op_list hook_ops; /* From sg_set_op_names_v2. */
    bool is_flat;        /* Set for a run. */
} sg_api_strategy;

typedef enum { SG_FORM_DEFAULT, SG_FORM_LABELS, SG_FORM_FUNCTIONS } sg_form;

struct sg_partitioner {
    sg_engine *engine;
    const char *name;
    sg_form form;
    SG_ARRAY(sg_api_strategy) strategies;
};

struct sg_engine {
    sg_registry registry;
    SG_ARRAY(sg_partitioner *) partitioners; /* The registry's back ends have their places here. */
};

sg_status sg_engine_find_partitioner(const sg_engine *engine, const char *name,
                                     sg_partitioner **out, sg_error *err);

sg_status sg_engine_keep_ops(sg_engine *engine, size_t count, const char *const *ops,
                             sg_op_list *out, sg_error *err);

/* How sg_build_subgraph_by_op_names differs from sg_partition. */
typedef struct {
    size_t count;
    const char *const *ops;
} sg_forced_ops;

/* `forced` may be NULL. */
sg_status sg_partition_with(const sg_engine *engine, const sg_graph *graph, const char *backend,
                            const sg_forced_ops *forced, sg_result **out, sg_error *err);

#endif
