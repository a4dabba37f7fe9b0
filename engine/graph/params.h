/* The arrays of a weights file, on their way in or out. */
#ifndef SG_PARAMS_H
#define SG_PARAMS_H

#include "graph/graph.h"

typedef struct {
    sg_text name;      /* As the file has it. No text in a file without names. */
    sg_tensor *tensor; /* NULL for an array that was saved before it had a shape. */
} sg_array_entry;

/* A zeroed list is empty. It owns all that it points to, but for the texts of its names. */
struct sg_params {
    SG_ARRAY(sg_array_entry) arrays;
    sg_graph *graph;  /* Whose weights they are, if they are to be written. */
    sg_storage *file; /* Holds the names that were read. */
};

void sg_params_release(sg_params *params);

#endif
