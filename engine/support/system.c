#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for mremap. */
#include "support/system.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif
#ifdef __GLIBC__
#include <malloc.h>
#endif

void sg_trim_heap(void) {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

static char *map_memory(char *start, size_t length, int flags) {
    return mmap(start, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
}

#ifdef __APPLE__

struct timespec sg_time_modified(const struct stat *file) {
    return file->st_mtimespec;
}

struct timespec sg_time_changed(const struct stat *file) {
    return file->st_ctimespec;
}

bool sg_read_file_clock(struct timespec *now) { return clock_gettime(CLOCK_REALTIME, now) == 0; }

/* fsync stops at the drive's own cache, but not every file system can do more. */
bool sg_flush_to_disk(int descriptor) {
    return fcntl(descriptor, F_FULLFSYNC) == 0 || fsync(descriptor) == 0;
}

bool sg_copy_pages_in_place(char *start, size_t length) {
    char *copy = malloc(length);
    if (!copy) return false;
    memcpy(copy, start, length);
    bool ok = map_memory(start, length, MAP_FIXED) != MAP_FAILED;
    if (ok) memcpy(start, copy, length);
    free(copy);
    return ok && mprotect(start, length, PROT_READ) == 0;
}

bool sg_find_program(char *path) {
    char started_as[PATH_MAX];
    uint32_t size = sizeof started_as;
    return _NSGetExecutablePath(started_as, &size) == 0 && realpath(started_as, path);
}

#else

struct timespec sg_time_modified(const struct stat *file) {
    return file->st_mtim;
}

struct timespec sg_time_changed(const struct stat *file) {
    return file->st_ctim;
}

bool sg_read_file_clock(struct timespec *now) {
    return clock_gettime(CLOCK_REALTIME_COARSE, now) == 0;
}

bool sg_flush_to_disk(int descriptor) { return fsync(descriptor) == 0; }

bool sg_copy_pages_in_place(char *start, size_t length) {
    char *copy = map_memory(NULL, length, MAP_POPULATE);
    if (copy == MAP_FAILED) return false;
    memcpy(copy, start, length);
    if (mprotect(copy, length, PROT_READ) == 0 &&
        mremap(copy, length, length, MREMAP_MAYMOVE | MREMAP_FIXED, start) != MAP_FAILED)
        return true;
    munmap(copy, length);
    return false;
}

bool sg_find_program(char *path) { return realpath("/proc/self/exe", path) != NULL; }

#endif
