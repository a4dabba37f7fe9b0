#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for SEEK_DATA. */
#include "support/storage.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "support/array.h"
#include "support/system.h"

enum { WINDOW_SIZE = 4096, MOST_KEPT_DESCRIPTORS = 256 };

struct sg_mapped_file {
    struct stat status;
    int descriptor;    /* -1 if none could be spared. The file is then watched through its path. */
    sg_text window;    /* The bytes of the last small read and those after them... */
    char *window_copy; /* ...which spares a loop over elements its system calls. */
    char path[];
};

sg_storage *sg_storage_new(size_t length) {
    sg_storage *storage = malloc(sizeof *storage);
    char *bytes = storage ? SG_ALLOCATE(char, length) : NULL;
    if (!bytes) {
        free(storage);
        return NULL;
    }
    *storage = (sg_storage){.references = 1, .bytes = bytes, .length = length};
    return storage;
}

static bool is_same_time(struct timespec a, struct timespec b) {
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

/* Files are stamped by a clock that ticks every few milliseconds, so a second write within the same
 * tick would leave no trace. */
static void await_next_tick(struct timespec stamp) {
    struct timespec now;
    while (sg_read_file_clock(&now) && is_same_time(now, stamp))
        nanosleep(&(struct timespec){.tv_nsec = 500000}, NULL);
}

/* Most descriptors are left to the host. */
static bool may_keep(int descriptor) {
    struct rlimit limit;
    return descriptor < MOST_KEPT_DESCRIPTORS && getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
           (rlim_t)descriptor < limit.rlim_cur / 4;
}

/* Gives the cause of a failure, or NULL. */
static const char *map_file(sg_storage *storage) {
    sg_mapped_file *file = storage->file;
    if (file->descriptor < 0 || fstat(file->descriptor, &file->status) != 0) return strerror(errno);
    if (!S_ISREG(file->status.st_mode)) return "expected a regular file, which can be mapped";
    await_next_tick(sg_time_changed(&file->status));
    size_t length = (size_t)file->status.st_size;
    void *bytes = length ? mmap(NULL, length, PROT_READ, MAP_PRIVATE, file->descriptor, 0) : NULL;
    if (bytes == MAP_FAILED) return strerror(errno);
    *storage = (sg_storage){1, bytes, length, sg_access_of(&file->status), file};
    if (may_keep(file->descriptor)) return NULL;
    close(file->descriptor);
    file->descriptor = -1;
    return NULL;
}

sg_status sg_storage_map(const char *path, sg_storage **out, sg_error *err) {
    char real[PATH_MAX];
    /* The path must still lead there after a change of the working folder. */
    const char *lasting = *path != '/' && realpath(path, real) ? real : path;
    sg_storage *storage = malloc(sizeof *storage);
    sg_mapped_file *file = storage ? calloc(1, sizeof *file + strlen(lasting) + 1) : NULL;
    if (!file) {
        free(storage);
        return SG_OUT_OF_MEMORY(err);
    }
    *storage = (sg_storage){.references = 1, .file = file};
    memcpy(file->path, lasting, strlen(lasting) + 1);
    /* A pipe must not make it wait. */
    file->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    const char *cause = map_file(storage);
    if (cause) {
        sg_storage_free(storage);
        return SG_FAIL(err, SG_ERR_IO, "%s: cannot read: %s", path, cause);
    }
    *out = storage;
    return SG_OK;
}

static bool lies_in(sg_text part, sg_text whole) {
    size_t offset = (uintptr_t)part.bytes - (uintptr_t)whole.bytes;
    return offset < whole.length && part.length <= whole.length - offset;
}

bool sg_storage_maps(const sg_storage *storage, sg_text bytes) {
    return storage && storage->file && lies_in(bytes, (sg_text){storage->bytes, storage->length});
}

static bool is_at_its_path(const sg_mapped_file *file, struct stat *now) {
    return stat(file->path, now) == 0 && now->st_dev == file->status.st_dev &&
           now->st_ino == file->status.st_ino;
}

/* A writer can set back the time of modification, but not the time of change. That one also moves
 * when the file gets another name, mode or owner. */
static bool was_written(const sg_mapped_file *file, const struct stat *now) {
    const struct stat *then = &file->status;
    struct stat at_path;
    if (now->st_size != then->st_size ||
        !is_same_time(sg_time_modified(now), sg_time_modified(then)))
        return true;
    return !is_same_time(sg_time_changed(now), sg_time_changed(then)) &&
           now->st_nlink == then->st_nlink && now->st_mode == then->st_mode &&
           now->st_uid == then->st_uid && now->st_gid == then->st_gid &&
           is_at_its_path(file, &at_path);
}

sg_status sg_storage_check(const sg_storage *storage, sg_error *err) {
    const sg_mapped_file *file = storage->file;
    struct stat now;
    if (!file) return SG_OK;
    bool is_found =
        file->descriptor >= 0 ? fstat(file->descriptor, &now) == 0 : is_at_its_path(file, &now);
    if (!is_found || !was_written(file, &now)) return SG_OK;
    return SG_FAIL(err, SG_ERR_IO, "%s: the file was %s after it was loaded", file->path,
                   now.st_size < file->status.st_size ? "cut short" : "changed");
}

static sg_status read_file(const sg_storage *storage, sg_text bytes, char *copy, sg_error *err) {
    const sg_mapped_file *file = storage->file;
    if (file->descriptor < 0) {
        SG_TRY(sg_storage_check(storage, err));
        memcpy(copy, bytes.bytes, bytes.length);
        return sg_storage_check(storage, err);
    }
    for (size_t done = 0; done < bytes.length;) {
        ssize_t count = pread(file->descriptor, copy + done, bytes.length - done,
                              bytes.bytes + done - storage->bytes);
        if (count <= 0) {
            int failure = count ? errno : EIO;
            SG_TRY(sg_storage_check(storage, err));
            return SG_FAIL(err, SG_ERR_IO, "%s: cannot read: %s", file->path, strerror(failure));
        }
        done += (size_t)count;
    }
    return sg_storage_check(storage, err);
}

static sg_status move_window(const sg_storage *storage, const char *start, sg_error *err) {
    sg_mapped_file *file = storage->file;
    if (!file->window_copy && !(file->window_copy = malloc(WINDOW_SIZE)))
        return SG_OUT_OF_MEMORY(err);
    size_t left = (size_t)(storage->bytes + storage->length - start);
    sg_text window = {start, left < WINDOW_SIZE ? left : WINDOW_SIZE};
    file->window.length = 0;
    SG_TRY(read_file(storage, window, file->window_copy, err));
    file->window = window;
    return SG_OK;
}

sg_status sg_storage_read(const sg_storage *storage, sg_text bytes, char *copy, sg_error *err) {
    if (!sg_storage_maps(storage, bytes)) {
        if (bytes.length) memcpy(copy, bytes.bytes, bytes.length);
        return SG_OK;
    }
    const sg_mapped_file *file = storage->file;
    if (bytes.length > sizeof(uint64_t)) return read_file(storage, bytes, copy, err);
    if (!lies_in(bytes, file->window)) SG_TRY(move_window(storage, bytes.bytes, err));
    memcpy(copy, file->window_copy + (bytes.bytes - file->window.bytes), bytes.length);
    return SG_OK;
}

size_t sg_storage_hole(const sg_storage *storage, sg_text bytes) {
    if (!sg_storage_maps(storage, bytes) || storage->file->descriptor < 0) return 0;
    off_t start = bytes.bytes - storage->bytes;
    off_t data = lseek(storage->file->descriptor, start, SEEK_DATA);
    size_t size = data >= 0 ? (size_t)(data - start) : errno == ENXIO ? bytes.length : 0;
    sg_error err;
    if (!size || sg_storage_check(storage, &err) != SG_OK) return 0;
    return size < bytes.length ? size : bytes.length;
}

sg_status sg_storage_detach(sg_storage *storage, sg_text bytes, sg_error *err) {
    if (!sg_storage_maps(storage, bytes)) return SG_OK;
    size_t page = (size_t)sysconf(_SC_PAGESIZE), offset = (size_t)(bytes.bytes - storage->bytes);
    char *start = storage->bytes + offset / page * page;
    size_t length = (offset % page + bytes.length + page - 1) / page * page;
    return sg_copy_pages_in_place(start, length) ? SG_OK : SG_OUT_OF_MEMORY(err);
}

const struct stat *sg_storage_status(const sg_storage *storage) { return &storage->file->status; }

void sg_storage_page_out(const sg_storage *storage) {
    if (storage->file) madvise(storage->bytes, storage->length, MADV_DONTNEED);
}

void sg_storage_free(sg_storage *storage) {
    if (!storage || --storage->references) return;
    sg_mapped_file *file = storage->file;
    if (file) {
        if (storage->length) munmap(storage->bytes, storage->length);
        if (file->descriptor >= 0) close(file->descriptor);
        free(file->window_copy);
        free(file);
    } else {
        free(storage->bytes);
    }
    free(storage);
}
