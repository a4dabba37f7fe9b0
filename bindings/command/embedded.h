/* The Lua modules inside the command. scripts/generate/embed.lua writes the table. */
#ifndef SGL_EMBEDDED_H
#define SGL_EMBEDDED_H

#include <stddef.h>

typedef struct {
    const char *name;
    const unsigned char *bytecode;
    size_t size;
} sgl_module;

extern const sgl_module sgl_embedded_modules[]; /* Ends with a zeroed entry. */

#endif
