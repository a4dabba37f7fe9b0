/* Keeps two runs from mixing their files in one folder. The lock is a file in it, which a run
 * holds while it renames its files into place. A run that is killed leaves that file, and the
 * Python package then refuses the folder. */
#ifndef SGL_FOLDER_LOCK_H
#define SGL_FOLDER_LOCK_H

#include <limits.h>
#include <stdbool.h>

#include "support/error.h"

/* A zeroed one holds nothing. */
typedef struct {
    char path[PATH_MAX];
    int descriptor;
    bool is_held;
    bool was_left; /* By a run that was killed. */
} sgl_folder_lock;

/* Waits for any other run that has the lock. */
sg_status sgl_lock_folder(sgl_folder_lock *lock, const char *folder, sg_error *err);

/* Unless the files were replaced, the folder stays as unfinished as it was. */
void sgl_unlock_folder(const sgl_folder_lock *lock, bool has_replaced);

#endif
