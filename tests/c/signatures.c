/* The types and values that sgengine.h has released. A change that would break a program written
 * against it stops this file from compiling. Add to it; never change or take away. */
#include <sgengine.h>
#include <sgengine_lua.h>

#define HAS_TYPE(value, ...) _Generic(value, __VA_ARGS__ : 1, default : 0)

#define FUNCTION(result, name, ...)                                                                \
    _Static_assert(HAS_TYPE(&name, result(*)(__VA_ARGS__)), "the type of " #name " has changed")

#define CALLBACK(result, name, ...)                                                                \
    _Static_assert(HAS_TYPE((name *)0, result(*)(__VA_ARGS__)), #name " has changed")

#define VALUE(name, value) _Static_assert(name == value, "the value of " #name " has changed")

/* Callers allocate the public structs, so not even a member at the end may be added. */
#define SIZE(type)                                                                                 \
    _Static_assert(sizeof(type) == sizeof(released_##type) &&                                      \
                       _Alignof(type) == _Alignof(released_##type),                                \
                   "the size of " #type " has changed")

#define MEMBER(type, name, ...)                                                                    \
    _Static_assert(offsetof(type, name) == offsetof(released_##type, name) &&                      \
                       HAS_TYPE(&((type *)0)->name, __VA_ARGS__),                                  \
                   #type "." #name " has changed")

_Static_assert(HAS_TYPE(&SG_VERSION[0], char *), "SG_VERSION is no longer a string");
_Static_assert(HAS_TYPE(SG_NO_NODE, uint32_t), "the type of SG_NO_NODE has changed");
VALUE(SG_NO_NODE, 0xFFFFFFFF);

VALUE(SG_OK, 0);
VALUE(SG_ERR_MEMORY, 1);
VALUE(SG_ERR_INVALID, 2);
VALUE(SG_ERR_IO, 3);
VALUE(SG_ERR_CALLBACK, 4);
VALUE(sizeof(sg_status), sizeof(int));

VALUE(SG_NO, 0);
VALUE(SG_YES, 1);
VALUE(SG_ABORT, 2);
VALUE(sizeof(sg_choice), sizeof(int));

CALLBACK(sg_choice, sg_node_callback, sg_call *, const sg_graph *, uint32_t, void *);
CALLBACK(sg_choice, sg_edge_callback, sg_call *, const sg_graph *, uint32_t, uint32_t, void *);
CALLBACK(sg_choice, sg_review_callback, sg_call *, const sg_graph *, uint32_t, void *);

typedef struct {
    sg_status status;
    char message[1024];
} released_sg_error;

SIZE(sg_error);
MEMBER(sg_error, status, sg_status *);
MEMBER(sg_error, message, char (*)[1024]);

typedef struct {
    sg_node_callback *select;
    sg_edge_callback *select_input, *select_output;
    sg_node_callback *filter;
    void (*reset)(void *);
} released_sg_selector_callbacks;

SIZE(sg_selector_callbacks);
MEMBER(sg_selector_callbacks, select, sg_node_callback **);
MEMBER(sg_selector_callbacks, select_input, sg_edge_callback **);
MEMBER(sg_selector_callbacks, select_output, sg_edge_callback **);
MEMBER(sg_selector_callbacks, filter, sg_node_callback **);
MEMBER(sg_selector_callbacks, reset, void (**)(void *));

FUNCTION(sg_status, sg_engine_new, sg_engine **, sg_error *);
FUNCTION(void, sg_engine_free, sg_engine *);
FUNCTION(sg_status, sg_engine_add_op, sg_engine *, const char *, uint32_t, uint32_t, uint32_t,
         sg_error *);
FUNCTION(sg_status, sg_engine_add_to_group, sg_engine *, const char *, const char *, sg_error *);

FUNCTION(sg_status, sg_graph_load, const sg_engine *, const char *, sg_graph **, sg_error *);
FUNCTION(void, sg_graph_free, sg_graph *);
FUNCTION(sg_status, sg_graph_save, const sg_engine *, const sg_graph *, const char *, sg_error *);
FUNCTION(uint32_t, sg_graph_size, const sg_graph *);
FUNCTION(const char *, sg_node_name, const sg_graph *, uint32_t);
FUNCTION(const char *, sg_node_op, const sg_graph *, uint32_t);
FUNCTION(const char *, sg_node_attr, const sg_graph *, uint32_t, const char *);
FUNCTION(uint32_t, sg_node_producer, const sg_graph *, uint32_t, uint32_t);
FUNCTION(const sg_graph *, sg_node_subgraph, const sg_graph *, uint32_t, uint32_t);

FUNCTION(void, sg_call_set_reason, sg_call *, const char *);
FUNCTION(void, sg_call_set_id, sg_call *, int64_t);
FUNCTION(void, sg_call_set_attr, sg_call *, const char *, const char *);

FUNCTION(sg_status, sg_engine_add_partitioner, sg_engine *, const char *, sg_partitioner **,
         sg_error *);
FUNCTION(sg_status, sg_partitioner_set_form, sg_partitioner *, const char *, sg_error *);
FUNCTION(sg_status, sg_partitioner_add_strategy, sg_partitioner *, const char *, const char *,
         sg_error *);
FUNCTION(sg_status, sg_partitioner_set_op_list, sg_partitioner *, const char *, size_t,
         const char *const *, sg_error *);
FUNCTION(sg_status, sg_partitioner_set_supported_ops, sg_partitioner *, const char *,
         sg_node_callback *, void *, sg_error *);
FUNCTION(sg_status, sg_partitioner_set_selector, sg_partitioner *, const char *,
         const sg_selector_callbacks *, void *, sg_error *);
FUNCTION(sg_status, sg_partitioner_set_review_subgraph, sg_partitioner *, const char *,
         sg_review_callback *, void *, sg_error *);

FUNCTION(sg_status, sg_partition, const sg_engine *, const sg_graph *, const char *, sg_result **,
         sg_error *);
FUNCTION(const sg_graph *, sg_result_graph, const sg_result *);
FUNCTION(sg_status, sg_result_save_report, const sg_result *, const char *, sg_error *);
FUNCTION(void, sg_result_free, sg_result *);

FUNCTION(sg_status, sg_build_subgraph_by_op_names, const sg_engine *, const sg_graph *,
         const char *, size_t, const char *const *, sg_graph **, sg_error *);
FUNCTION(sg_status, sg_set_op_names, sg_engine *, const char *, size_t, const char *const *,
         sg_error *);
FUNCTION(void, sg_remove_op_names, sg_engine *, const char *);
FUNCTION(sg_status, sg_set_op_names_v2, sg_engine *, const char *, size_t, const char *const *,
         sg_error *);
FUNCTION(sg_status, sg_remove_op_names_v2, sg_engine *, const char *, sg_error *);
FUNCTION(const char *, sg_get_env, const char *);
FUNCTION(sg_status, sg_set_env, const char *, const char *, sg_error *);
FUNCTION(sg_status, sg_graph_from_bytes, const sg_engine *, const void *, size_t, sg_graph **,
         sg_error *);
FUNCTION(sg_status, sg_graph_to_bytes, const sg_engine *, const sg_graph *, char **, size_t *,
         sg_error *);
FUNCTION(void, sg_bytes_free, char *);
FUNCTION(const char *, sg_result_subgraph_of, const sg_result *, uint32_t);

typedef struct {
    const char *name, *dtype;
    size_t rank;
    const int64_t *sizes;
    const void *data;
    bool is_aux;
} released_sg_lua_array;

SIZE(sg_lua_array);
MEMBER(sg_lua_array, name, const char **);
MEMBER(sg_lua_array, dtype, const char **);
MEMBER(sg_lua_array, rank, size_t *);
MEMBER(sg_lua_array, sizes, const int64_t **);
MEMBER(sg_lua_array, data, const void **);
MEMBER(sg_lua_array, is_aux, bool *);

FUNCTION(sg_status, sg_lua_new, sg_lua **, sg_error *);
FUNCTION(void, sg_lua_free, sg_lua *);
FUNCTION(sg_status, sg_lua_set_option, sg_lua *, const char *, const char *, sg_error *);
FUNCTION(sg_status, sg_lua_add_pass, sg_lua *, const char *, sg_error *);
FUNCTION(sg_status, sg_lua_set_form, sg_lua *, const char *, sg_error *);
FUNCTION(sg_status, sg_lua_set_dim, sg_lua *, const char *, int64_t, sg_error *);
FUNCTION(sg_status, sg_lua_set_input, sg_lua *, const sg_lua_array *, sg_error *);
FUNCTION(sg_status, sg_lua_clear, sg_lua *, sg_error *);
FUNCTION(sg_status, sg_lua_run, sg_lua *, const char *, const void *, size_t, sg_error *);
FUNCTION(const char *, sg_lua_graph, const sg_lua *, size_t *);
FUNCTION(const char *, sg_lua_report, const sg_lua *);
FUNCTION(const char *, sg_lua_warning, const sg_lua *, size_t);
FUNCTION(const sg_lua_array *, sg_lua_new_weight, const sg_lua *, size_t);
