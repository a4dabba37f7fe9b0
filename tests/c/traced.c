/* Linked into a copy of the command, this prints the calls whose order decides what a power cut
 * leaves on the disk. The rename whose number is in FAILING_RENAME fails. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
int __real_fsync(int descriptor);
int __real_rename(const char *from, const char *to);

int __wrap_fsync(int descriptor) {
    struct stat status;
    puts(fstat(descriptor, &status) == 0 && S_ISDIR(status.st_mode) ? "fsync folder" : "fsync");
    return __real_fsync(descriptor);
}

int __wrap_rename(const char *from, const char *to) {
    static long count;
    const char *failing = getenv("FAILING_RENAME");
    puts("rename");
    if (!failing || ++count != strtol(failing, NULL, 10)) return __real_rename(from, to);
    errno = EIO;
    return -1;
}
/* NOLINTEND(bugprone-reserved-identifier) */
