/* What the files of the Lua binding share. There is one file for each Lua type, and core.c joins
 * them into the module `sgengine.core`, on which scripts/sgengine builds the public API.
 *
 * Any Lua call may raise, so memory is acquired only once a userdata exists to own it. */
#ifndef SGL_BINDING_H
#define SGL_BINDING_H

#include <lauxlib.h>
#include <lua.h>

#include "facts/inference.h"
#include "report/cycle_path.h"
#include "report/trace.h"
#include "support/sink.h"

#define SGL_GRAPH "sg.Graph"
#define SGL_NODE "sg.Node"
#define SGL_VALUE "sg.Value"
#define SGL_TENSOR "sg.Tensor"
#define SGL_PARAMS "sg.Params"
#define SGL_RUN "sg.Run"

/* The key, in Lua's registry, of what the sources of scripts/sgengine start with. */
#define SGL_OWN_FOLDER "sg.own_folder"

/* Functions of the module have the engine, a userdata that holds the registry, as their upvalue.
 * Methods must get it from their object: metatables are shared by all loads of the module. */
#define SGL_ENGINE lua_upvalueindex(1)

/* The user values of the engine: the table core.shared, and a list of the Lua values that the
 * registry knows by their places in it. */
enum { SGL_ENGINE_SHARED = 1, SGL_ENGINE_VALUES };

static inline sg_registry *sgl_registry(lua_State *L) { return lua_touserdata(L, SGL_ENGINE); }

__attribute__((visibility("default"))) int luaopen_sgengine_core(lua_State *L);

/* objects/types.c */

typedef struct {
    const char *name;
    const luaL_Reg *metamethods, *methods;
    const luaL_Reg *getters;   /* Each is given the object, and gives a field's value. */
    const luaL_Reg *functions; /* For the module, and so out of users' sight. */
    lua_CFunction get_element; /* If set, it is given the object and a key that is a number. */
    const luaL_Reg *more_methods;
} sgl_type;

/* Pushes a table of the type's `methods`, `getters` and `setters`, to which Lua code may add. */
void sgl_open_type(lua_State *L, const sgl_type *type);

/* Pushes a zeroed userdata of the type. */
void *sgl_new_object(lua_State *L, const char *type, size_t size, int user_values);
/* The same for a type that users never see, and that has only a __gc. */
void *sgl_new_owner(lua_State *L, const char *type, size_t size, int user_values,
                    lua_CFunction collect);
/* Pushes a userdata that holds a zeroed array. */
void *sgl_new_array(lua_State *L, size_t count, size_t size);

/* Raises a message, as lua_pushfstring formats it, at the line of the nearest code that is not
 * sgengine's own. */
_Noreturn void sgl_fail(lua_State *L, const char *format, ...);

/* Reports what may be a strategy's mistake. The last two are indices on the stack. It may raise. */
void sgl_note_mistake(lua_State *L, const char *kind, int subject, int name);
/* Has the table on top of the stack report the keys that it lacks. `op` may be NULL. */
void sgl_watch_attrs(lua_State *L, const sg_op *op);

/* Raises an error of the engine as it is. */
_Noreturn void sgl_raise(lua_State *L, const sg_error *err);
_Noreturn void sgl_out_of_memory(lua_State *L);

/* Tells the collector of memory behind a new object, or a loop that makes them would pile them up.
 */
void sgl_note_memory(lua_State *L, size_t bytes);

const char *sgl_check_path(lua_State *L, int index);
sg_text sgl_check_text(lua_State *L, int index);
sg_text sgl_to_text(lua_State *L, int index);   /* No text unless it is a string. Never raises. */
void sgl_push_text(lua_State *L, sg_text text); /* No text becomes nil. */

/* These read a field of the table at `index`. The text belongs to that table. */
bool sgl_get_flag(lua_State *L, int index, const char *key);
sg_text sgl_get_text(lua_State *L, int index, const char *key);

/* These set a field of the table on top of the stack. */
void sgl_set_text(lua_State *L, const char *key, sg_text text);
void sgl_set_flag(lua_State *L, const char *key, bool flag);
void sgl_set_number(lua_State *L, const char *key, double number);
void sgl_set_count(lua_State *L, const char *key, size_t count);

/* Pushes what stands for `id` in the graph at `graph_index`. */
typedef void sgl_pusher(lua_State *L, int graph_index, uint32_t id);

/* Pushes a new table of `ids[span.first]` and so on. If `ids` is NULL, they are the indices. */
void sgl_push_list(lua_State *L, int graph_index, sgl_pusher *push, const uint32_t *ids,
                   sg_span span);

/* Pushes the table that is a user value of the object at `index`. It is made on first use. */
void sgl_push_user_table(lua_State *L, int index, int user_value);

/* objects/graph.c */

typedef struct {
    sg_editor editor;
    sg_inference inference;
    const char *why_read_only;    /* NULL if it may be edited. */
    lua_Integer finished_changes; /* Those of the editors that it had before this one. */
    bool is_body;                 /* It was made as the body of a node; see sgl_push_owner. */
    bool is_in_pass; /* Its ids must stay those of the graph that the pass was given. */
    bool has_handles;
} sgl_graph;

/* The user values of a graph. */
enum {
    SGL_GRAPH_ENGINE = 1,
    SGL_GRAPH_NODES,
    SGL_GRAPH_VALUES,
    SGL_GRAPH_ASKED_OPS, /* The set of names that node:is was given, to warn of misspelt ones. */
    SGL_GRAPH_BODIES,    /* For each node whose bodies were asked for, their objects. */
    SGL_GRAPH_FAULTS,    /* By aspect, what a rule has raised. */
    SGL_GRAPH_OWNER,     /* For a body, the node that it was made for. */
    SGL_GRAPH_USER_VALUES = SGL_GRAPH_OWNER
};

extern const sgl_type sgl_graph_type, sgl_node_type, sgl_value_type, sgl_subgraph_type,
    sgl_run_type, sgl_buffer_type, sgl_tensor_type, sgl_params_type;

sgl_graph *sgl_check_graph(lua_State *L, int index);
sgl_graph *sgl_check_unedited(lua_State *L, int index);

/* Pushes a graph object that is still empty, with the engine of the graph at `sibling_index`. */
sgl_graph *sgl_new_graph(lua_State *L, int sibling_index);

/* Gives the new object on top of the stack its graph. NULL raises that memory ran out. */
void sgl_adopt_graph(lua_State *L, sg_graph *graph);

/* Pushes a new object with the proper form of a graph that may have been edited, and gives its
 * graph. If `places` is not NULL, it gets each node's new id, and their owner is pushed first. */
sg_graph *sgl_push_finished(lua_State *L, int index, bool drop_unneeded, const uint32_t **places);

/* objects/handles.c */

/* A node or a value. Its user value is the graph. */
typedef struct {
    sgl_graph *owner;
    uint32_t id;
    uint32_t mark; /* It tells the type sooner than the metatable would. */
} sgl_handle;

sgl_pusher sgl_push_node, sgl_push_value; /* An absent value is `false`. */

/* Unless it is a handle of that type, live or not, these give NULL and raise. */
const sgl_handle *sgl_test_handle(lua_State *L, int index, bool is_value);
const sgl_handle *sgl_check_handle(lua_State *L, int index, bool is_value);

bool sgl_handle_is_live(const sgl_handle *handle, bool is_value);

/* These raise for a handle that is not live. */
const sgl_handle *sgl_check_node(lua_State *L, int index);
const sgl_handle *sgl_check_value(lua_State *L, int index);

/* Follows a node's outputs to their new ids. */
void sgl_move_outputs(lua_State *L, int graph_index, sg_span from, sg_span to);

/* Follows all handles into the finished graph `to`, which the object must take at once. */
void sgl_renumber_handles(lua_State *L, int graph_index, const sg_graph *to,
                          const uint32_t *places);

/* objects/edit.c */

/* Raises inside a __gc, which may have interrupted code that is reading the graph. */
void sgl_check_not_collecting(lua_State *L);

/* Raises while one of the graph's rules is running. */
void sgl_check_not_inferring(lua_State *L, const sgl_graph *object);

/* The ids of a list of the graph's values. It pushes a userdata that holds them. */
sg_ids sgl_check_values(lua_State *L, int index, const sgl_graph *owner);

/* Raises if the graph is read-only. */
sg_editor *sgl_begin_edit(lua_State *L, sgl_graph *object);

/* objects/tensor.c */

sg_tensor *sgl_check_tensor(lua_State *L, int index);
sg_tensor **sgl_new_tensor(lua_State *L); /* Pushes the owner of a tensor that is yet to be made. */
void sgl_push_tensor(lua_State *L, sg_tensor *tensor);
sg_dtype sgl_check_dtype(lua_State *L, int index); /* One that fits a tensor. */
sg_shape sgl_check_shape(lua_State *L, int index);

/* objects/attrs.c */

void sgl_push_attr(lua_State *L, const sg_graph *graph, sg_attrs attrs, uint32_t index);
void sgl_push_attrs(lua_State *L, const sg_graph *graph, sg_attrs attrs);

/* Gives false, and pushes nothing, if no tensor can hold it. */
bool sgl_push_stored_tensor(lua_State *L, const sg_graph *graph, sg_text stored);

/* objects/bodies.c */

/* If the graph is still the body of a node, this pushes that node and gives which of its bodies it
 * is. Otherwise it gives SG_NONE. */
uint32_t sgl_push_owner(lua_State *L, int graph_index);

/* facts/ */

extern const char *const sgl_aspect_names[];

/* An aspect by its name in Lua. */
sg_aspect sgl_check_aspect(lua_State *L, int index, const sg_pool *pool);

typedef enum {
    SGL_FOR_USERS, /* A shape is nil unless it is whole, and has no elements. */
    SGL_AS_IT_STANDS
} sgl_fact_form;

void sgl_push_fact(lua_State *L, const sg_pool *pool, sg_aspect aspect, sg_fact fact,
                   sgl_fact_form form);

void sgl_push_sizes(lua_State *L, const sg_pool *pool, const sg_size *sizes, uint32_t count,
                    sgl_fact_form form);

/* A type by the name that rules have for it, which must end in a NUL; or 0. */
sg_fact sgl_find_type(sg_text name);

/* Reads a list that has a fact, or none, at each of `count` places. It raises a message that starts
 * with the node at `node_index`. */
void sgl_check_facts(lua_State *L, int index, int node_index, sg_aspect aspect, sg_fact *facts,
                     uint32_t count);

/* Pushes the type's name and its shape; either may be nil. */
void sgl_push_type(lua_State *L, sg_pool *pool, const sg_type *type);

/* Brings the facts of one node up to date, or with SG_NONE of all. It raises at a mismatch. */
void sgl_infer(lua_State *L, int graph_index, sg_aspect aspect, uint32_t node);

/* As `value.is_constant`, without making an object for the value. */
bool sgl_is_constant(lua_State *L, int graph_index, uint32_t value);

/* The fields of values and nodes that are inferred. */
int sgl_value_shape(lua_State *L), sgl_value_certain_shape(lua_State *L),
    sgl_value_elements(lua_State *L), sgl_value_dtype(lua_State *L), sgl_value_bytes(lua_State *L),
    sgl_value_is_constant(lua_State *L), sgl_node_kind(lua_State *L);

/* registry/ */

/* Raises unless a format has that name. */
const sg_format *sgl_check_format(lua_State *L, int index);

/* Keeps the value at `index` for the registry, at `place` or with SG_NONE at a new one. */
uint32_t sgl_keep_value(lua_State *L, int index, uint32_t place);
void sgl_push_kept_value(lua_State *L, uint32_t place); /* SG_NONE gives nil. */

/* An operator as Lua spells it: only those of the default domain go by their bare names. */
void sgl_push_op_name(lua_State *L, const char *domain, const char *name);
const sg_op *sgl_find_op(lua_State *L, int index); /* NULL if there is none. */

/* run/ */

/* The user values of a run: tables of the objects of its graphs and of its subgraphs, and of the
 * description of each stage's strategy. */
enum { SGL_RUN_GRAPHS = 1, SGL_RUN_SUBGRAPHS, SGL_RUN_DESCRIPTIONS };

typedef struct {
    sg_run *run;
    sg_tally tally;
    /* What history.c keeps from one question to the next. */
    sg_path_finder finder;
    const sg_plan *listed_plan;
    sg_lists neighbours[2];
    uint32_t last_scope;
} sgl_run;

extern const luaL_Reg sgl_history_methods[];

sgl_run *sgl_check_run(lua_State *L, int index);
void sgl_push_scope_graph(lua_State *L, int run_index, uint32_t stage, uint32_t id);
void sgl_push_subgraph(lua_State *L, int run_index, uint32_t stage, uint32_t scope,
                       uint32_t region);

/* run:begin_pass(), run:end_pass(graph, name) and run:changed_nodes(graph, all) */
int sgl_run_begin_pass(lua_State *L), sgl_run_end_pass(lua_State *L),
    sgl_run_changed_nodes(lua_State *L);

/* run:expand(graph) */
int sgl_run_expand(lua_State *L);

/* run:begin_strategy(description), run:find(description) and run:review(description) */
int sgl_run_begin(lua_State *L), sgl_run_find(lua_State *L), sgl_run_review(lua_State *L);

/* cost/choice.c: reads the fields `choice` and `device` of a strategy, and leaves them on the
 * stack. */
sg_assignment sgl_read_assignment(lua_State *L, int description, const sg_run *run);

/* objects/buffer.c */

/* Pushes the owner of a new sink in memory. */
sg_sink *sgl_new_buffer(lua_State *L);

/* Pushes what the sink holds as a string, and releases it. */
void sgl_push_buffer(lua_State *L, sg_sink *sink);

/* system/; a signal handler may call the first. */

void sgl_remove_temporary_files(void);
extern const luaL_Reg sgl_terminal_functions[], sgl_limit_functions[], sgl_mistake_functions[];

/* The functions of the module that belong to no type, each list from the file of its name. */

extern const luaL_Reg sgl_file_functions[], sgl_save_functions[], sgl_json_functions[],
    sgl_spelling_functions[], sgl_operator_functions[], sgl_attribute_functions[],
    sgl_backend_functions[], sgl_format_functions[], sgl_edit_functions[], sgl_attr_functions[],
    sgl_body_functions[], sgl_extract_functions[], sgl_search_functions[], sgl_state_functions[],
    sgl_stated_functions[], sgl_inference_functions[], sgl_match_functions[], sgl_block_functions[],
    sgl_measure_functions[], sgl_work_functions[], sgl_placement_functions[],
    sgl_pipeline_functions[];

#endif
