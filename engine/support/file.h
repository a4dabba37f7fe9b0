/* Reading a whole file, and replacing one only once its new content is whole.
 * A NULL path means standard input or standard output. */
#ifndef SG_FILE_H
#define SG_FILE_H

#include "support/error.h"
#include "support/sink.h"
#include "support/storage.h"

/* Maps a regular file, and reads any other. The caller frees *out. */
sg_status sg_file_read(const char *path, sg_storage **out, sg_error *err);

/* The start of the path, or "." */
sg_text sg_folder_of(const char *path);

/* Gives the one spelling of the file that a write to `path` would reach, in PATH_MAX bytes. Only
 * its folder must exist. A failure is left in errno. */
bool sg_find_target(const char *path, char *target);

/* A file being written: open it, write to `sink`, finish, commit, and in any case release it.
 * A device or a pipe cannot be replaced, so it gets the bytes as they come. */
typedef struct {
    sg_sink sink;
    const char *name;         /* For messages. Borrowed. */
    char *target;             /* The path, with links followed. */
    char *volatile temporary; /* Beside the target; NULL once there is nothing to remove. */
    char *previous;           /* A second name for the file that it has replaced, or NULL. */
    size_t unflushed;         /* Of what sg_file_put_bulk was given. */
    mode_t mode;              /* Until it is committed, only its owner can read it. */
    gid_t group;
    sg_access access; /* Those of the sink, once it is finished. */
} sg_file;

sg_status sg_file_open(sg_file *file, const char *path, sg_error *err);

/* Writes bytes that may run to gigabytes, in little memory, and leaves holes for zeros. `storage`
 * holds them, or is NULL. */
void sg_file_put_bulk(sg_file *file, const sg_storage *storage, sg_text bytes);

/* Writes so many zeros, as a hole where it can. */
void sg_file_put_zeros(sg_file *file, size_t count);

/* Reports any failure to write. The target is still untouched. */
sg_status sg_file_finish(sg_file *file, sg_error *err);

/* Gives it its name. If `is_undoable`, sg_file_undo can put back what it has replaced. */
sg_status sg_file_commit(sg_file *file, bool is_undoable, sg_error *err);
void sg_file_undo(sg_file *file);

/* Gives a descriptor, or -1. */
int sg_open_folder_of(const char *path);

/* Makes the names in the folder that holds `path` outlast a power cut, as far as the system can. */
void sg_flush_folder_of(const char *path);

/* Discards what was not committed. Accepts a zeroed file. */
void sg_file_release(sg_file *file);

/* The last three steps for a lone file, which is discarded unless `status` is SG_OK. */
sg_status sg_file_close(sg_file *file, sg_status status, sg_error *err);

#endif
