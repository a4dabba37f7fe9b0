/* What the reader, the writer and the format's table share. */
#ifndef SG_PLAIN_FILE_H
#define SG_PLAIN_FILE_H

#include "formats/plain/atoms.h"
#include "formats/plain/plain.h"
#include "registry/registry.h"

#define SG_PLAIN_VERSION "1"

/* The key of the foreign field that lists the names of a node's inputs. */
#define SG_PLAIN_ROLES "roles"

/* The parts of a declaration. Those from the scales on make up its quantization. */
typedef enum {
    SG_PLAIN_DTYPE,
    SG_PLAIN_SHAPE,
    SG_PLAIN_ELEMENTS,
    SG_PLAIN_OUTER,
    SG_PLAIN_SCALES,
    SG_PLAIN_ZERO_POINTS,
    SG_PLAIN_AXIS,
    SG_PLAIN_BLOCK_SIZE,
    SG_PLAIN_PART_COUNT
} sg_plain_part;

/* A declaration is a list with an atom for each part, or an empty entry. That of a constant is its
 * stored weight too. This gives an empty text for a part that it lacks, and accepts no text. */
sg_text sg_plain_part_of(sg_text declaration, sg_plain_part part);

sg_type sg_plain_type_of(sg_text declaration);
void sg_plain_encode_type(const sg_type *type, sg_text old, sg_sink *sink);

extern const sg_stored_tensors sg_plain_stored_tensors;
extern const sg_declared_quantization sg_plain_quantization;

/* The list of the node's roles, or no text. */
sg_text sg_plain_roles(sg_attrs attrs);

/* Whether the engine keeps notes of its own under that key, so that no file may have it. */
bool sg_plain_is_reserved(sg_text key);

/* The rules of another format's operators would misread a node of this one. */
sg_status sg_plain_check_domain(const sg_registry *registry, sg_text domain, sg_error *err);

sg_status sg_plain_read(const sg_registry *registry, sg_model_file file, sg_graph **out,
                        sg_error *err);
sg_status sg_plain_write(const sg_registry *registry, sg_graph *graph, sg_destination to,
                         sg_error *err);

#endif
