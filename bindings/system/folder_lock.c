#include "system/folder_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static const char NOTE[] = "A run of sgengine has not finished replacing the pieces here.\n";

/* Gives false with errno set. The run before removes the file, so a lock on it may be void. */
static bool try_to_lock(sgl_folder_lock *lock) {
    struct stat status;
    int descriptor = open(lock->path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (descriptor < 0) return false;
    bool ok = flock(descriptor, LOCK_EX) == 0 && fstat(descriptor, &status) == 0;
    if (ok && status.st_nlink) {
        lock->was_left = status.st_size > 0;
        ok = lock->was_left || write(descriptor, NOTE, sizeof NOTE - 1) > 0;
        lock->descriptor = descriptor;
        lock->is_held = true;
    } else {
        close(descriptor);
    }
    return ok;
}

sg_status sgl_lock_folder(sgl_folder_lock *lock, const char *folder, sg_error *err) {
    int length = snprintf(lock->path, sizeof lock->path, "%s/.unfinished-split", folder);
    errno = ENAMETOOLONG;
    bool ok = length < (int)sizeof lock->path;
    while (ok && !lock->is_held) ok = try_to_lock(lock);
    return ok ? SG_OK : SG_FAIL(err, SG_ERR_IO, "%s: cannot lock: %s", folder, strerror(errno));
}

void sgl_unlock_folder(const sgl_folder_lock *lock, bool has_replaced) {
    if (!lock->is_held) return;
    if (has_replaced || !lock->was_left) unlink(lock->path);
    close(lock->descriptor);
}
