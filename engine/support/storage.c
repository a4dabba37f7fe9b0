#include "support/storage.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/array.h"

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

/* Gives the cause of a failure, or NULL. */
static const char *map_open_file(int file, sg_storage *storage) {
    struct stat status;
    if (fstat(file, &status) != 0) return strerror(errno);
    if (!S_ISREG(status.st_mode)) return "expected a regular file, which can be mapped";
    if (status.st_size == 0) return NULL;
    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (bytes == MAP_FAILED) return strerror(errno);
    storage->bytes = bytes;
    storage->length = (size_t)status.st_size;
    storage->is_mapped = true;
    return NULL;
}

sg_status sg_storage_map(const char *path, sg_storage **out, sg_error *err) {
    sg_storage *storage = calloc(1, sizeof *storage);
    if (!storage) return SG_OUT_OF_MEMORY(err);
    storage->references = 1;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* A pipe must not make it wait. */
    const char *cause = file < 0 ? strerror(errno) : map_open_file(file, storage);
    if (file >= 0) close(file);
    if (cause) {
        free(storage);
        return SG_FAIL(err, SG_ERR_IO, "%s: cannot read: %s", path, cause);
    }
    *out = storage;
    return SG_OK;
}

void sg_storage_page_out(const sg_storage *storage) {
    if (storage->is_mapped) madvise(storage->bytes, storage->length, MADV_DONTNEED);
}

void sg_storage_free(sg_storage *storage) {
    if (!storage || --storage->references) return;
    if (storage->is_mapped)
        munmap(storage->bytes, storage->length);
    else
        free(storage->bytes);
    free(storage);
}
