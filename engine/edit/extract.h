/* Makes a graph of its own out of any set of nodes. */
#ifndef SG_EXTRACT_H
#define SG_EXTRACT_H

#include "edit/editor.h"

typedef struct {
    uint32_t value;
    sg_text name; /* With no text, the input is called after its value. */
} sg_wanted_input;

typedef struct {
    sg_ids nodes; /* In any order, perhaps with repeats. A variable among them keeps its weight. */
    /* Those of these that enter the nodes are the first inputs. Any other that enters follows. */
    const sg_wanted_input *inputs;
    uint32_t input_count;
    sg_ids outputs;
} sg_extraction;

/* The editor's graph must not have been edited. It gives NULL if memory runs out. The zeroed
 * *entering gets, for each input of the new graph, the value that it stands for. The caller frees
 * both. */
sg_graph *sg_extract(sg_editor *editor, sg_extraction wanted, sg_ids *entering);

#endif
