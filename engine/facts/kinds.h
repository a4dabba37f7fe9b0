/* The one definition of "constant". A variable is constant if it has a weight that no node changes.
 * In a model without weights, it is constant if it is read, and only as a weight. What is computed
 * has the highest kind of its inputs, unless its operator is random or reads only a shape.
 * The functions give false or NULL if memory runs out. */
#ifndef SG_KINDS_H
#define SG_KINDS_H

#include "facts/shape.h"
#include "registry/registry.h"

typedef enum {
    SG_KIND_CONSTANT = 1,
    SG_KIND_SHAPE, /* It depends on the data only through its shape. */
    SG_KIND_DATA
} sg_kind;

/* What the reads of a variable do to it. Those of several are joined with `|`. */
enum { SG_IS_READ = 1, SG_READ_AS_DATA = 2, SG_IS_CHANGED = 4 };

typedef struct {
    const sg_op *record;
    bool is_random, reads_shape;
} sg_op_traits;

/* Fill in the first field, and zero the rest. It serves one pool, until the registry changes. */
typedef struct {
    const sg_registry *registry;
    SG_ARRAY(sg_op_traits) ops;
} sg_kind_finder;

void sg_kind_finder_release(sg_kind_finder *finder);

/* Fills in what the node does to each of its inputs. It sees through bodies. */
bool sg_find_reads(const sg_registry *registry, const sg_graph *graph, uint32_t node,
                   uint8_t *reads);

/* Whether its reads can make a difference to a variable's kind. */
bool sg_kind_goes_by_reads(sg_stated variable, bool model_has_weights, bool is_written);

sg_kind sg_variable_kind(sg_stated variable, bool model_has_weights, uint8_t reads);

/* Fills in the kinds of an operator's outputs. `kinds` has those of the graph's values. */
bool sg_find_output_kinds(sg_kind_finder *finder, const sg_graph *graph, uint32_t node,
                          const sg_fact *kinds, sg_fact *outputs);

/* These give the kind of each value, of a whole model or of a node's body. The caller frees it. */
sg_fact *sg_model_kinds(sg_kind_finder *finder, const sg_graph *graph);
sg_fact *sg_body_kinds(sg_kind_finder *finder, const sg_graph *graph, uint32_t node, uint32_t index,
                       const sg_fact *kinds);

/* The highest kind among its outputs. */
sg_kind sg_node_kind(const sg_graph *graph, uint32_t node, const sg_fact *kinds);

#endif
