/* A set of names that are taken, from which new ones are chosen. Names are string ids.
 * A zeroed set is empty. The functions give false or SG_NONE if memory runs out. */
#ifndef SG_NAMES_H
#define SG_NAMES_H

#include "graph/graph.h"

typedef struct {
    /* For each string: SG_NONE if it is free, and else the first number worth trying after it. */
    sg_ids next_suffix;
} sg_names;

static inline bool sg_names_has(const sg_names *names, uint32_t name) {
    return name < names->next_suffix.count && names->next_suffix.items[name] != SG_NONE;
}

bool sg_names_add(sg_names *names, uint32_t name);

/* Adds the names of all nodes and values, in bodies too. */
bool sg_names_add_graph(sg_names *names, const sg_graph *graph);

/* The first of `base_<*number>`, `base_<*number + 1>`... that is free. It is not added, and
 * *number is left at its number. */
uint32_t sg_names_numbered(const sg_names *names, sg_strings *strings, sg_text base,
                           uint32_t *number);

/* Adds and gives `wanted` if it is free, and else `wanted_1`, `wanted_2` or the like. */
uint32_t sg_names_claim(sg_names *names, sg_strings *strings, uint32_t wanted);

void sg_names_release(sg_names *names);

#endif
