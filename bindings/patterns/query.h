/* What query.c and matches.c share. */
#ifndef SGL_QUERY_H
#define SGL_QUERY_H

#include "binding.h"
#include "patterns/pattern.h"

/* The first arguments of the functions of matches.c. The second is an sg.core.Query. */
enum { SGL_QUERY_GRAPH = 1, SGL_QUERY };

/* Gives all of the query but its callbacks. It pushes what owns the arrays, and borrows texts from
 * the Lua table. */
sg_query sgl_read_query(lua_State *L);

#endif
