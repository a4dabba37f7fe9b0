/* Partitions from C, with no Lua: partition GRAPH OUTPUT
 * `make` builds it as build/partition-example. */
#include <sgengine.h>
#include <stdio.h>
#include <string.h>

static sg_choice supports(sg_call *call, const sg_graph *graph, uint32_t node, void *user) {
    const char *unsupported_op = user;
    if (strcmp(sg_node_op(graph, node), unsupported_op) != 0) return SG_YES;
    sg_call_set_reason(call, "the device has no such kernel");
    return SG_NO;
}

static sg_choice review(sg_call *call, const sg_graph *subgraph, uint32_t id, void *user) {
    (void)user;
    printf("subgraph %u has %u nodes, with its inputs\n", id, sg_graph_size(subgraph));
    sg_call_set_attr(call, "device", "npu0");
    return SG_YES;
}

static sg_status add_npu(sg_engine *engine, sg_error *err) {
    sg_partitioner *npu = NULL;
    sg_status status = sg_engine_add_partitioner(engine, "npu", &npu, err);
    if (!status) status = sg_partitioner_add_strategy(npu, "compute", NULL, err);
    if (!status)
        status = sg_partitioner_set_supported_ops(npu, "compute", supports, "Pooling", err);
    if (!status) status = sg_partitioner_set_review_subgraph(npu, "compute", review, NULL, err);
    return status;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: partition GRAPH OUTPUT\n", stderr);
        return 2;
    }
    sg_engine *engine = NULL;
    sg_graph *graph = NULL;
    sg_result *result = NULL;
    sg_error err;
    sg_status status = sg_engine_new(&engine, &err);
    if (!status) status = add_npu(engine, &err);
    if (!status) status = sg_graph_load(engine, argv[1], &graph, &err);
    if (!status) status = sg_partition(engine, graph, "npu", &result, &err);
    if (!status) status = sg_graph_save(engine, sg_result_graph(result), argv[2], &err);
    if (status) fprintf(stderr, "%s\n", err.message);
    sg_result_free(result);
    sg_graph_free(graph);
    sg_engine_free(engine);
    return status ? 1 : 0;
}
