/* The Lua modules inside the command and the libraries. scripts/generate/embed.lua writes the
 * table. */
#ifndef SGL_EMBEDDED_H
#define SGL_EMBEDDED_H

#include <lua.h>

typedef struct {
    const char *name;
    const unsigned char *bytecode;
    size_t size;
} sgl_module;

extern const sgl_module sgl_embedded_modules[]; /* Ends with a zeroed entry. */

int luaopen_cjson(lua_State *L);

/* Lets `require` find them, and the C module. `open_cjson` is NULL in a program that is not linked
 * with lua-cjson, and takes it from the system. */
void sgl_preload_modules(lua_State *L, lua_CFunction open_cjson);

#endif
