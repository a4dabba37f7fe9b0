/* Files that are written together. None replaces anything until all are whole, and a batch that
 * fails leaves nothing behind, not even the folders that it made. A zeroed batch is empty. */
#ifndef SG_BATCH_H
#define SG_BATCH_H

#include "support/file.h"
#include "support/intern.h"

typedef struct sg_batch_entry sg_batch_entry;

typedef struct {
    sg_batch_entry *volatile newest; /* A list, which a signal handler may walk at any time. */
    sg_strings targets;
    sg_strings copies; /* The paths of its files that nobody has asked for by name. */
    bool has_lock;
    int lock;
    sg_access access; /* None of its files will be open to others than these. */
} sg_batch;

/* The batch owns *out. Write to its sink, and then call sg_file_finish. */
sg_status sg_batch_open(sg_batch *batch, const char *path, sg_file **out, sg_error *err);

/* Makes the folder, and those above it that are missing. */
sg_status sg_batch_make_folder(sg_batch *batch, sg_text path, sg_error *err);

/* Waits until no other batch has the folder that holds `path`, and keeps it until this one closes.
 * Only the first call counts. It does nothing where the system cannot lock a folder. */
void sg_batch_lock_folder_of(sg_batch *batch, const char *path);

/* Whether one of its files would replace the one at `path`, with links followed. */
bool sg_batch_replaces(const sg_batch *batch, const char *path);

/* The finished file that will replace the one at `path`, or NULL. */
sg_file *sg_batch_find(const sg_batch *batch, const char *path);

/* Commits the files if `status` is SG_OK, and releases the batch. The oldest file gets its name
 * last, once the others have theirs on the disk. If one cannot be committed, the old files are put
 * back. */
sg_status sg_batch_close(sg_batch *batch, sg_status status, sg_error *err);

/* For a signal handler, as the process ends: removes all that the batch has made. */
void sg_batch_abandon(const sg_batch *batch);

#endif
