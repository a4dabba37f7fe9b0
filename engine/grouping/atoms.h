/* Regions are made of *atoms*: single nodes, or groups of nodes that must stay together. Atoms are
 * numbered in a topological order. Without groups, an atom has the id of its node. */
#ifndef SG_ATOMS_H
#define SG_ATOMS_H

#include "plan/plan.h"

typedef struct {
    sg_plan *plan;
    uint32_t count;
    const sg_lists *neighbours; /* By direction, with an entry for each edge between atoms. */

    /* Empty or NULL without groups. */
    uint32_t *of_node;
    sg_lists nodes;
    sg_lists own_neighbours[2];
} sg_atoms;

/* `leaders` is NULL, or has for each node one and the same member of its group, or else itself.
 * It fails if the groups lie on a cycle. Release *atoms in any case. */
sg_status sg_atoms_init(sg_atoms *atoms, sg_plan *plan, const uint32_t *leaders, sg_error *err);
void sg_atoms_release(sg_atoms *atoms);

static inline uint32_t sg_atom_of(const sg_atoms *atoms, uint32_t node) {
    return atoms->of_node ? atoms->of_node[node] : node;
}

/* Lists its nodes in rising order, and then gives SG_NONE. */
static inline uint32_t sg_atom_node(const sg_atoms *atoms, uint32_t atom, uint32_t index) {
    if (atoms->of_node) return sg_lists_at(&atoms->nodes, atom, index);
    return index ? SG_NONE : atom;
}

/* A loop over those. */
#define SG_FOR_EACH_NODE(id, atoms, atom)                                                          \
    for (uint32_t id##_at = 0, id; ((id) = sg_atom_node(atoms, atom, id##_at)) != SG_NONE;         \
         id##_at++)

/* Its nodes all have the same `region` and `is_open`. */
static inline const sg_verdict *sg_atom_verdict(const sg_atoms *atoms, uint32_t atom) {
    return &atoms->plan->verdicts[sg_atom_node(atoms, atom, 0)];
}

static inline void sg_atom_set_region(const sg_atoms *atoms, uint32_t atom, uint32_t region) {
    SG_FOR_EACH_NODE(node, atoms, atom) atoms->plan->verdicts[node].region = region;
}

/* Leaves it out of every region, for good. `detail` may be NULL. */
sg_status sg_atom_refuse(const sg_atoms *atoms, uint32_t atom, sg_reason reason, const char *detail,
                         sg_error *err);

#endif
