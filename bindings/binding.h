/* What the files of the Lua binding share. There is one file for each Lua type, and core.c joins
 * them into the module `sgengine.core`, on which scripts/sgengine builds the public API.
 *
 * Any Lua call may raise, so memory is acquired only once a userdata exists to own it. */
#ifndef SGL_BINDING_H
#define SGL_BINDING_H

#include <lauxlib.h>
#include <lua.h>

#include "graph/uses.h"
#include "partition/run.h"
#include "support/sink.h"

#define SGL_GRAPH "sg.Graph"
#define SGL_RUN "sg.Run"

/* Functions of the module have the engine, a userdata that holds the registry, as their upvalue.
 * Methods must get it from their object: metatables are shared by all loads of the module. */
#define SGL_ENGINE lua_upvalueindex(1)

__attribute__((visibility("default"))) int luaopen_sgengine_core(lua_State *L);

/* types.c */

typedef struct {
    const char *name;
    const luaL_Reg *metamethods, *methods;
    const luaL_Reg *getters;   /* Each is given the object, and gives a field's value. */
    const luaL_Reg *functions; /* For the module, and so out of users' sight. */
} sgl_type;

/* Pushes a table of the type's `methods`, `getters` and `setters`, to which Lua code may add. */
void sgl_open_type(lua_State *L, const sgl_type *type);

/* Pushes a zeroed userdata of the type. */
void *sgl_new_object(lua_State *L, const char *type, size_t size, int user_values);

_Noreturn void sgl_raise(lua_State *L, const sg_error *err);
_Noreturn void sgl_out_of_memory(lua_State *L);

sg_text sgl_check_text(lua_State *L, int index);
sg_text sgl_to_text(lua_State *L, int index);   /* No text unless it is a string. Never raises. */
void sgl_push_text(lua_State *L, sg_text text); /* No text becomes nil. */

/* Pushes what stands for `id` in the graph at `graph_index`. */
typedef void sgl_pusher(lua_State *L, int graph_index, uint32_t id);

/* Pushes a new table of `ids[span.first]` and so on. If `ids` is NULL, they are the indices. */
void sgl_push_list(lua_State *L, int graph_index, sgl_pusher *push, const uint32_t *ids,
                   sg_span span);

void sgl_push_attrs(lua_State *L, sg_attrs attrs);

/* graph.c */

typedef struct {
    sg_graph *graph;
    const sg_registry *registry;
    sg_uses *uses; /* NULL until it is needed. */
} sgl_graph;

/* The user values of a graph. */
enum {
    SGL_GRAPH_ENGINE = 1,
    SGL_GRAPH_NODES,
    SGL_GRAPH_VALUES,
    SGL_GRAPH_ASKED_OPS /* The set of names that node:is was given, to warn of misspelt ones. */
};

/* A node or a value. Its user value is the graph. */
typedef struct {
    sgl_graph *owner;
    uint32_t id;
} sgl_handle;

extern const sgl_type sgl_graph_type, sgl_node_type, sgl_value_type, sgl_subgraph_type,
    sgl_run_type, sgl_buffer_type;

sgl_graph *sgl_check_graph(lua_State *L, int index);

/* Pushes a graph object that is still empty, with the engine of the graph at `sibling_index`. */
sgl_graph *sgl_new_graph(lua_State *L, int sibling_index);

/* Gives the new object on top of the stack its graph. NULL raises that memory ran out. */
void sgl_adopt_graph(lua_State *L, sg_graph *graph);

/* Pushes the one object of a graph that something else owns. */
void sgl_push_graph(lua_State *L, int sibling_index, sg_graph *graph);

/* Pushes the one object of a node or value; `cache` is the graph's user value that keeps it. */
void sgl_push_handle(lua_State *L, int graph_index, int cache, const char *type, uint32_t id);
const sgl_handle *sgl_check_handle(lua_State *L, int index, const char *type);

/* node.c and value.c */

sgl_pusher sgl_push_node, sgl_push_value;                 /* An absent value is `false`. */
const sgl_handle *sgl_test_node(lua_State *L, int index); /* NULL if it is none. */

/* run.c, subgraph.c and callbacks.c */

/* The user values of a run: the graph that it began with, and the objects of its subgraphs. */
enum { SGL_RUN_GRAPH = 1, SGL_RUN_SUBGRAPHS };

typedef struct {
    sg_run *run;
    sg_tally tally;
} sgl_run;

sgl_run *sgl_check_run(lua_State *L, int index);
void sgl_push_subgraph(lua_State *L, int run_index, uint32_t stage, uint32_t region);

/* run:strategy(description) */
int sgl_run_strategy(lua_State *L);

/* buffer.c */

/* Pushes the owner of a new sink in memory. */
sg_sink *sgl_new_buffer(lua_State *L);

/* Pushes what the sink holds as a string, and releases it. */
void sgl_push_buffer(lua_State *L, sg_sink *sink);

/* files.c and registry.c */

extern const luaL_Reg sgl_file_functions[], sgl_registry_functions[];

#endif
