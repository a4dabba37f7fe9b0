/* What Linux and macOS, or their C libraries, do in different ways. */
#ifndef SG_SYSTEM_H
#define SG_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>
#include <time.h>

struct timespec sg_time_modified(const struct stat *file);
struct timespec sg_time_changed(const struct stat *file); /* Its content or its status. */

/* Reads the clock by which files are stamped. */
bool sg_read_file_clock(struct timespec *now);

/* Waits until a file's content would survive a power cut. Gives false with errno set. */
bool sg_flush_to_disk(int descriptor);

/* Puts read-only memory with the same bytes in the place of whole pages of a mapped file. */
bool sg_copy_pages_in_place(char *start, size_t length);

/* Gives the system back what malloc has reserved and does not use. */
void sg_trim_heap(void);

/* Finds the file of the running program. `path` has room for PATH_MAX bytes. */
bool sg_find_program(char *path);

#endif
