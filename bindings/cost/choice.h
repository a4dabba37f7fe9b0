/* sg.Choice: the label that a placement or a pipeline has chosen for each node of a run's graph. */
#ifndef SGL_CHOICE_H
#define SGL_CHOICE_H

#include "binding.h"
#include "cost/placement.h"

/* Its user value is a table of the userdata that hold its arrays. */
typedef struct {
    uint32_t stage; /* The stage of the run, not of a pipeline, whose graph it is for. */
    sg_flow flow;
    uint32_t *labels;
    sg_board board; /* Without devices for a pipeline. */
    bool *is_tied;  /* For each node of a placement, whether it must share a device with another. */
    const bool *makes_constant; /* For each node of a pipeline. */
    sg_ids region_stages;       /* If a stage may have several regions: the stage of each label. */

    /* For the strategy that is being run. */
    uint32_t device;
    const uint32_t *origins; /* For each node of its graph, the node that has the label. */
    sg_sink words;
} sgl_choice;

/* Pushes a choice for the latest graph of the run in slot 1. */
sgl_choice *sgl_new_choice(lua_State *L);
sgl_choice *sgl_check_choice(lua_State *L, int index);

/* Zeroed memory that lasts as long as the choice at `index`. */
void *sgl_choice_allocate(lua_State *L, int index, size_t count, size_t size);

/* Such an array of the list that is a field of the table at `table`; false is infinite. */
const double *sgl_choice_read(lua_State *L, int index, int table, const char *field,
                              uint32_t count);

/* For each node, the leader of its group. The list at `list` has the nodes of each group, with
 * false after them. */
const uint32_t *sgl_choice_leaders(lua_State *L, int index, int list);

/* The id at that stage of a node of the choice's graph, or SG_NONE if a strategy has taken it. */
uint32_t sgl_choice_follow(const sgl_choice *choice, const sg_run *run, uint32_t node,
                           uint32_t stage);

/* place.c */
sg_text sgl_why_not_placed(void *user, uint32_t place); /* `user` is the choice. */

#endif
