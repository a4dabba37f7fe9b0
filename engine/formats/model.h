/* Reads and writes a model in whichever format it has. */
#ifndef SG_MODEL_H
#define SG_MODEL_H

#include "registry/registry.h"
#include "support/file.h"

/* For sg_registry_init. The first is the default, and the list ends with NULL. */
extern const sg_format *const sg_formats[];

/* A NULL path means standard input. The caller frees *out. */
sg_status sg_model_read(const sg_registry *registry, const char *path, sg_graph **out,
                        sg_error *err);

/* `name` stands for the text in messages. */
sg_status sg_model_parse(const sg_registry *registry, sg_text text, const char *name,
                         sg_graph **out, sg_error *err);

/* A graph without nodes. `opset` counts only in a format that has opsets. */
sg_status sg_model_new(const sg_registry *registry, const sg_format *format, uint32_t opset,
                       sg_graph **out, sg_error *err);

/* Writes all that the model needs into one sink. */
sg_status sg_model_write(const sg_registry *registry, sg_graph *graph, sg_sink *sink,
                         sg_error *err);

/* The same for an open file, which may leave side files to the next two. */
sg_status sg_model_write_file(const sg_registry *registry, sg_graph *graph, sg_file *file,
                              sg_error *err);

/* Fails if committing `other`, which may be `file`, would cost the model in `file` a side file. */
sg_status sg_model_check_spared(const sg_graph *graph, const sg_file *file, const sg_file *other,
                                sg_error *err);

/* Call it just before the model's file is committed. */
sg_status sg_model_copy_data(const sg_graph *graph, const sg_file *file, sg_error *err);

#endif
