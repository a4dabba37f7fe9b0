/* sgengine's C API: load a model, partition it with C callbacks, and save the result.
 * docs/c.md is its manual, and scripts/examples/partition.c an example.
 *
 * An engine and all that comes from it belong to one thread at a time; there is no global state.
 * A call that returns a status fills *err on failure, keeps nothing, and leaves *out untouched.
 * No pointer may be NULL unless that is said.
 * Strings are UTF-8 and are copied. A `const` result is borrowed from the object that gave it. */
#ifndef SGENGINE_H
#define SGENGINE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define SG_VERSION "0.2.0"

typedef enum {
    SG_OK,
    SG_ERR_MEMORY,
    SG_ERR_INVALID, /* Bad input, or a limit was passed. */
    SG_ERR_IO,
    SG_ERR_CALLBACK
} sg_status;

/* Holds no heap memory, so it may be dropped at any time. */
typedef struct {
    sg_status status;
    char message[1024];
} sg_error;

/* The engine holds the operators, the built-in ones among them, and the partitioners. */

typedef struct sg_engine sg_engine;

sg_status sg_engine_new(sg_engine **out, sg_error *err);
void sg_engine_free(sg_engine *engine); /* Each _free accepts NULL. */

/* Declares an operator, for graphs that are loaded afterwards. It writes the last `state_count` of
 * its inputs. */
sg_status sg_engine_add_op(sg_engine *engine, const char *op, uint32_t input_count,
                           uint32_t state_count, uint32_t output_count, sg_error *err);

/* Makes a known operator answer to "@group" in lists of operators. */
sg_status sg_engine_add_to_group(sg_engine *engine, const char *op, const char *group,
                                 sg_error *err);

/* A graph never changes. Its nodes, variables too, count from 0, and each follows its inputs. */

typedef struct sg_graph sg_graph;

#define SG_NO_NODE UINT32_MAX

sg_status sg_graph_load(const sg_engine *engine, const char *path, sg_graph **out, sg_error *err);
void sg_graph_free(sg_graph *graph);

/* A file is replaced only once its new content is whole. */
sg_status sg_graph_save(const sg_engine *engine, const sg_graph *graph, const char *path,
                        sg_error *err);

/* The same with the bytes of a file in memory. Those that are given are copied. Those that are made
 * hold any external data too, and end with a 0 that *size does not count. */
sg_status sg_graph_from_bytes(const sg_engine *engine, const void *bytes, size_t size,
                              sg_graph **out, sg_error *err);
sg_status sg_graph_to_bytes(const sg_engine *engine, const sg_graph *graph, char **out,
                            size_t *size, sg_error *err);
void sg_bytes_free(char *bytes);

uint32_t sg_graph_size(const sg_graph *graph);

/* These give NULL or SG_NO_NODE where there is no such node, attribute, input or body. Of an
 * ONNX node, only the attributes that are strings are given. */
const char *sg_node_name(const sg_graph *graph, uint32_t node);
const char *sg_node_op(const sg_graph *graph, uint32_t node); /* "null" for a variable. */
const char *sg_node_attr(const sg_graph *graph, uint32_t node, const char *key);
uint32_t sg_node_producer(const sg_graph *graph, uint32_t node, uint32_t position);
const sg_graph *sg_node_subgraph(const sg_graph *graph, uint32_t node, uint32_t index);

/* Callbacks must return, and must not free the engine. The changes that they make to a partitioner
 * count from the next run. SG_ABORT ends the run with SG_ERR_CALLBACK. */

typedef enum { SG_NO, SG_YES, SG_ABORT } sg_choice;

/* The callback in hand, to which it may add to its answer. */
typedef struct sg_call sg_call;

void sg_call_set_reason(sg_call *call, const char *reason); /* For SG_NO or SG_ABORT. */
void sg_call_set_id(sg_call *call, int64_t id); /* Different ids never share a subgraph. */
void sg_call_set_attr(sg_call *call, const char *key, const char *value); /* In a review. */

typedef sg_choice sg_node_callback(sg_call *call, const sg_graph *graph, uint32_t node, void *user);
typedef sg_choice sg_edge_callback(sg_call *call, const sg_graph *graph, uint32_t member,
                                   uint32_t neighbour, void *user);
typedef sg_choice sg_review_callback(sg_call *call, const sg_graph *subgraph, uint32_t id,
                                     void *user);

/* All but `select` may be NULL. */
typedef struct {
    sg_node_callback *select;                       /* Starts an attempt. */
    sg_edge_callback *select_input, *select_output; /* Grow it. */
    sg_node_callback *filter;                       /* Keeps or drops each member in the end. */
    void (*reset)(void *user);                      /* Follows every attempt. */
} sg_selector_callbacks;

/* A partitioner is a back end: strategies that run in the order added. The engine owns it, and has
 * one called "default", whose strategy selects nothing until a test hook gives it operators. */

typedef struct sg_partitioner sg_partitioner;

/* It hides any older one of that name. */
sg_status sg_engine_add_partitioner(sg_engine *engine, const char *name, sg_partitioner **out,
                                    sg_error *err);

/* How its subgraphs are saved: "labels" on the nodes of a flat model, or "functions", which are
 * subgraph nodes. By default, and with NULL, they are labels unless their strategy has an `op`. A
 * graph in memory has subgraph nodes in either form. */
sg_status sg_partitioner_set_form(sg_partitioner *partitioner, const char *form, sg_error *err);

/* `op` is that of its subgraph nodes; NULL means _CachedOp, or a function in ONNX. */
sg_status sg_partitioner_add_strategy(sg_partitioner *partitioner, const char *strategy,
                                      const char *op, sg_error *err);

/* A strategy selects by whichever of these three was set last. A list ignores unknown names. */
sg_status sg_partitioner_set_op_list(sg_partitioner *partitioner, const char *strategy,
                                     size_t count, const char *const *ops, sg_error *err);
sg_status sg_partitioner_set_supported_ops(sg_partitioner *partitioner, const char *strategy,
                                           sg_node_callback *supports, void *user, sg_error *err);
sg_status sg_partitioner_set_selector(sg_partitioner *partitioner, const char *strategy,
                                      const sg_selector_callbacks *selector, void *user,
                                      sg_error *err);

sg_status sg_partitioner_set_review_subgraph(sg_partitioner *partitioner, const char *strategy,
                                             sg_review_callback *review, void *user, sg_error *err);

/* Free a result before its engine. */

typedef struct sg_result sg_result;

sg_status sg_partition(const sg_engine *engine, const sg_graph *graph, const char *backend,
                       sg_result **out, sg_error *err);
const sg_graph *sg_result_graph(const sg_result *result);
/* The name of the subgraph that holds that node of the graph that was partitioned, or NULL. */
const char *sg_result_subgraph_of(const sg_result *result, uint32_t node);
sg_status sg_result_save_report(const sg_result *result, const char *path, sg_error *err);
void sg_result_free(sg_result *result);

/* The test hooks of MXNet's c_api_test.h. Each list replaces what the back end's strategies select:
 * the first form's wins over that of _v2. As in MXNet, they make subgraph nodes by default. */

/* Runs the back end with this list, and with one input for each edge. The caller frees *out. */
sg_status sg_build_subgraph_by_op_names(const sg_engine *engine, const sg_graph *graph,
                                        const char *backend, size_t count, const char *const *ops,
                                        sg_graph **out, sg_error *err);

/* Kept by the back end's name, which need not be known yet. */
sg_status sg_set_op_names(sg_engine *engine, const char *backend, size_t count,
                          const char *const *ops, sg_error *err);
void sg_remove_op_names(sg_engine *engine, const char *backend);

/* Kept on each strategy that the back end has now. */
sg_status sg_set_op_names_v2(sg_engine *engine, const char *backend, size_t count,
                             const char *const *ops, sg_error *err);
sg_status sg_remove_op_names_v2(sg_engine *engine, const char *backend, sg_error *err);

/* The process's environment. NULL means that a variable is not set. */
const char *sg_get_env(const char *name);
sg_status sg_set_env(const char *name, const char *value, sg_error *err);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
