/* Linked into a copy of the command, this prints the calls whose order decides what a power cut
 * leaves on the disk. */
#include <stdio.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
int __real_fsync(int descriptor);
int __real_rename(const char *from, const char *to);

int __wrap_fsync(int descriptor) {
    puts("fsync");
    return __real_fsync(descriptor);
}

int __wrap_rename(const char *from, const char *to) {
    puts("rename");
    return __real_rename(from, to);
}
/* NOLINTEND(bugprone-reserved-identifier) */
