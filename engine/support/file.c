#include "support/file.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PIPE_READ_SIZE = 64 * 1024,
    MOST_LINKS = 40, /* As in Linux. */
    HOLE_SIZE = 64 * 1024,
    BULK_STEP = 8 * 1024 * 1024
};

static int read_stream(FILE *stream, sg_storage *content) {
    for (size_t capacity = PIPE_READ_SIZE;; capacity *= 2) {
        char *bytes = realloc(content->bytes, capacity);
        if (!bytes) return ENOMEM;
        content->bytes = bytes;
        content->length += fread(bytes + content->length, 1, capacity - content->length, stream);
        if (content->length < capacity) return ferror(stream) ? errno : 0;
    }
}

sg_status sg_file_read(const char *path, sg_storage **out, sg_error *err) {
    struct stat status;
    if (path && stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size)
        return sg_storage_map(path, out, err);
    sg_storage *content = sg_storage_new(0);
    if (!content) return SG_OUT_OF_MEMORY(err);
    FILE *stream = path ? fopen(path, "rb") : stdin;
    int failure = stream ? read_stream(stream, content) : errno;
    if (stream && path) fclose(stream);
    if (!failure) {
        *out = content;
        return SG_OK;
    }
    sg_storage_free(content);
    return SG_FAIL(err, SG_ERR_IO, "%s: cannot read: %s", path ? path : "standard input",
                   strerror(failure));
}

sg_text sg_folder_of(const char *path) {
    const char *slash = strrchr(path, '/');
    if (!slash) return sg_text_of(".");
    return (sg_text){path, slash == path ? 1 : (size_t)(slash - path)};
}

static bool join_path(sg_text folder, const char *name, char *joined) {
    errno = ENAMETOOLONG;
    if (sg_text_is(folder, "/")) folder.length = 0;
    return snprintf(joined, PATH_MAX, "%.*s/%s", (int)folder.length, folder.bytes, name) < PATH_MAX;
}

/* `path` and `resolved` may be one buffer. */
static bool resolve_folder(const char *path, char *resolved) {
    char folder[PATH_MAX], real[PATH_MAX], name[PATH_MAX];
    const char *slash = strrchr(path, '/');
    snprintf(name, sizeof name, "%s", slash ? slash + 1 : path);
    return join_path(sg_folder_of(path), ".", folder) && realpath(folder, real) &&
           join_path(sg_text_of(real), name, resolved);
}

bool sg_find_target(const char *path, char *target) {
    char link[PATH_MAX], next[PATH_MAX];
    for (unsigned step = 0; step < MOST_LINKS; step++) {
        if (!resolve_folder(path, target)) return false;
        ssize_t length = readlink(target, link, sizeof link - 1);
        if (length < 0) return true;
        link[length] = '\0';
        if (*link != '/' && !join_path(sg_folder_of(target), link, next)) return false;
        path = *link == '/' ? link : next;
    }
    errno = ELOOP;
    return false;
}

static sg_status cannot_write(const sg_file *file, int failure, sg_error *err) {
    /* The system says so when it is handed bytes of a mapped file that no longer has them. */
    if (failure == EFAULT) return SG_FAIL(err, SG_ERR_IO, SG_INPUT_WAS_CUT);
    return SG_FAIL(err, SG_ERR_IO, "%s: cannot write: %s", file->name, strerror(failure));
}

/* The name does not build on the target's, which may already be as long as a name can be.
 * The address tells apart the files that are open at once. */
static FILE *create_temporary(sg_file *file) {
    const char *slash = strrchr(file->target, '/');
    int folder_length = slash ? (int)(slash - file->target) + 1 : 0;
    size_t size = (size_t)folder_length + 64;
    char *path = malloc(size);
    for (unsigned attempt = 0; path; attempt++) {
        snprintf(path, size, "%.*s.sgengine-%ld-%p-%u", folder_length, file->target, (long)getpid(),
                 (void *)file, attempt);
        file->temporary = path; /* A signal may come the moment that the file is there. */
        FILE *stream = fopen(path, "wbx");
        if (stream) return stream;
        file->temporary = NULL;
        if (errno != EEXIST) break;
    }
    free(path);
    return NULL;
}

/* Gives -1 unless the path is one of the system's names for a file that is open already. */
static int descriptor_named(const char *path) {
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    if (strcmp(path, "/dev/stdout") == 0) return STDOUT_FILENO;
    if (strcmp(path, "/dev/stderr") == 0) return STDERR_FILENO;
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++) {
        if (!sg_text_starts_with(sg_text_of(path), folders[i])) continue;
        const char *digits = path + strlen(folders[i]);
        char *end;
        long number = strtol(digits, &end, 10);
        if (end != digits && !*end && number >= 0 && number <= INT_MAX) return (int)number;
    }
    return -1;
}

static FILE *share_descriptor(int descriptor) {
    int copy = dup(descriptor);
    FILE *stream = copy < 0 ? NULL : fdopen(copy, "wb");
    if (copy >= 0 && !stream) close(copy);
    return stream;
}

static FILE *open_stream(sg_file *file, const char *path) {
    /* Opening it by name would replace a log that the shell is appending to. */
    int descriptor = descriptor_named(path);
    if (descriptor >= 0) return share_descriptor(descriptor);
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (!*path || (exists && !S_ISREG(old.st_mode))) return fopen(path, "wb");
    if (exists ? access(path, W_OK) != 0 : errno != ENOENT) return NULL;
    char target[PATH_MAX];
    file->target = sg_find_target(path, target) ? strdup(target) : NULL;
    FILE *stream = file->target ? create_temporary(file) : NULL;
    if (stream && exists) fchmod(fileno(stream), old.st_mode & 0777);
    return stream;
}

sg_status sg_file_open(sg_file *file, const char *path, sg_error *err) {
    *file = (sg_file){.name = path ? path : "standard output"};
    file->sink.stream = path ? open_stream(file, path) : stdout;
    return file->sink.stream ? SG_OK : cannot_write(file, errno, err);
}

static void close_stream(sg_sink *sink) {
    if (sink->stream && sink->stream != stdout && fclose(sink->stream) != 0 && !sink->failure)
        sink->failure = errno;
    sink->stream = NULL;
}

/* Without this, a power cut could leave the name on a file whose content never reached the disk. */
static void flush_to_disk(sg_file *file) {
    sg_sink *sink = &file->sink;
    sg_sink_flush(sink);
    if (sink->failure || !file->temporary) return;
    if (fsync(fileno(sink->stream)) != 0 && errno != EINVAL) sink->failure = errno;
}

static bool is_all_zero(sg_text text) {
    return !text.bytes[0] && memcmp(text.bytes, text.bytes + 1, text.length - 1) == 0;
}

/* The last byte is written, so that the file has its whole length. */
static void leave_hole(sg_sink *sink, sg_text zeros, bool is_last) {
    sg_sink_flush(sink);
    if (!sink->failure && fseeko(sink->stream, (off_t)zeros.length - is_last, SEEK_CUR) != 0)
        sink->failure = errno;
    if (is_last) sg_sink_put(sink, (sg_text){zeros.bytes, 1});
}

/* No signal can interrupt a flush, so each must be short. */
void sg_file_put_bulk(sg_file *file, const sg_storage *storage, sg_text bytes) {
    for (size_t done = 0; done < bytes.length && !file->sink.failure;) {
        size_t left = bytes.length - done;
        sg_text block = {bytes.bytes + done, left < HOLE_SIZE ? left : HOLE_SIZE};
        done += block.length;
        if (file->temporary && block.length == HOLE_SIZE && is_all_zero(block))
            leave_hole(&file->sink, block, done == bytes.length);
        else
            sg_sink_put(&file->sink, block);
        file->unflushed += block.length;
        if (file->unflushed < BULK_STEP && done < bytes.length) continue;
        if (storage) sg_storage_page_out(storage);
        if (file->unflushed < BULK_STEP) continue;
        flush_to_disk(file);
        file->unflushed = 0;
    }
}

sg_status sg_file_finish(sg_file *file, sg_error *err) {
    flush_to_disk(file);
    close_stream(&file->sink);
    int failure = file->sink.failure;
    sg_sink_release(&file->sink); /* Thousands of files may be waiting to be committed. */
    return failure ? cannot_write(file, failure, err) : SG_OK;
}

sg_status sg_file_commit(sg_file *file, sg_error *err) {
    if (file->temporary && rename(file->temporary, file->target) != 0)
        return cannot_write(file, errno, err);
    free(file->temporary);
    file->temporary = NULL;
    return SG_OK;
}

void sg_file_release(sg_file *file) {
    close_stream(&file->sink);
    if (file->temporary) remove(file->temporary);
    sg_sink_release(&file->sink);
    free(file->temporary);
    free(file->target);
    *file = (sg_file){0};
}

sg_status sg_file_close(sg_file *file, sg_status status, sg_error *err) {
    if (status == SG_OK) status = sg_file_finish(file, err);
    if (status == SG_OK) status = sg_file_commit(file, err);
    sg_file_release(file);
    return status;
}
