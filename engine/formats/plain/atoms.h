/* How a graph holds a JSON value, which is then an *atom*. No file has this encoding.
 *
 * A number, true and false keep their text, so they are saved without loss, and the registry can
 * compare them. null is "None". A string is just itself, unless it could be taken for another atom;
 * then it has a quote in front. A list is a bracket and its atoms, each after its length. No atom
 * is empty. A failure of a function that writes is left in the sink. */
#ifndef SG_PLAIN_ATOMS_H
#define SG_PLAIN_ATOMS_H

#include "graph/graph.h"

#define SG_ATOM_NULL "None"

enum { SG_ATOM_MOST_DIGITS = 400 };

void sg_atom_put_string(sg_sink *sink, sg_text string);
void sg_atom_put_whole(sg_sink *sink, int64_t number);
void sg_atom_put_elements(sg_sink *sink, const sg_tensor *tensor); /* As a list. */

void sg_atom_start_list(sg_sink *sink);

/* Whatever is put between these two is one entry of a list. The first gives `start`. */
size_t sg_atom_start_entry(sg_sink *sink);
void sg_atom_end_entry(sg_sink *sink, size_t start);
void sg_atom_put_entry(sg_sink *sink, sg_text entry);

static inline bool sg_atom_is_list(sg_text atom) { return sg_text_starts_with(atom, "["); }

/* What sg_atom_next goes through. It accepts an empty text for the list. */
static inline sg_text sg_atom_entries(sg_text list) {
    return list.length ? sg_text_after(list, 1) : list;
}

/* Takes an entry off the front of *rest; no text after the last. */
sg_text sg_atom_next(sg_text *rest);
size_t sg_atom_count(sg_text list);

/* Of an atom that is no list. */
sg_item_type sg_atom_read(sg_text atom, sg_item *item);

/* A tensor of the numbers in a list, which has as many as the shape. The caller frees *out. */
sg_status sg_atom_read_elements(sg_text list, sg_dtype dtype, const sg_shape *shape,
                                sg_tensor **out, sg_error *err);

void sg_atom_write_json(sg_sink *sink, sg_text atom);

extern const sg_typed_attrs sg_plain_typed_attrs;
extern const sg_node_metadata sg_plain_metadata;

#endif
