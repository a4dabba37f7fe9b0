/* The test hooks of MXNet's c_api_test.h. */
#include <errno.h>

#include "api/api.h"

sg_status sg_build_subgraph_by_op_names(const sg_engine *engine, const sg_graph *graph,
                                        const char *backend, size_t count, const char *const *ops,
                                        sg_graph **out, sg_error *err) {
    sg_result *result = NULL;
    SG_TRY(sg_partition_with(engine, graph, backend, &(sg_forced_ops){count, ops}, &result, err));
    *out = sg_graph_share((sg_graph *)sg_result_graph(result));
    sg_result_free(result);
    return SG_OK;
}

sg_status sg_set_op_names(sg_engine *engine, const char *backend, size_t count,
                          const char *const *ops, sg_error *err) {
    sg_op_list list = NULL;
    SG_TRY(sg_engine_keep_ops(engine, count, ops, &list, err));
    sg_backend *entry = sg_backend_add(&engine->registry.backends, sg_text_of(backend));
    if (!entry) return SG_OUT_OF_MEMORY(err);
    entry->hook_ops = list;
    return SG_OK;
}

void sg_remove_op_names(sg_engine *engine, const char *backend) {
    sg_backend_remove_hook(&engine->registry.backends, sg_text_of(backend));
}

static sg_status set_on_strategies(sg_engine *engine, const char *backend, sg_op_list ops,
                                   sg_error *err) {
    sg_partitioner *partitioner = NULL;
    SG_TRY(sg_engine_find_partitioner(engine, backend, &partitioner, err));
    for (uint32_t i = 0; i < partitioner->strategies.count; i++)
        partitioner->strategies.items[i].hook_ops = ops;
    return SG_OK;
}

sg_status sg_set_op_names_v2(sg_engine *engine, const char *backend, size_t count,
                             const char *const *ops, sg_error *err) {
    sg_op_list list = NULL;
    SG_TRY(sg_engine_keep_ops(engine, count, ops, &list, err));
    return set_on_strategies(engine, backend, list, err);
}

sg_status sg_remove_op_names_v2(sg_engine *engine, const char *backend, sg_error *err) {
    return set_on_strategies(engine, backend, NULL, err);
}

const char *sg_get_env(const char *name) { return getenv(name); }

sg_status sg_set_env(const char *name, const char *value, sg_error *err) {
    if ((value ? setenv(name, value, 1) : unsetenv(name)) == 0) return SG_OK;
    if (errno == ENOMEM) return SG_OUT_OF_MEMORY(err);
    return SG_FAIL(err, SG_ERR_INVALID,
                   "expected a variable's name, which is not empty and has no '=', got '%s'", name);
}
