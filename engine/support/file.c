#include "support/file.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PIPE_READ_SIZE = 64 * 1024 };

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

static sg_status cannot_write(const sg_file *file, int failure, sg_error *err) {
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
        FILE *stream = fopen(path, "wbx");
        if (stream) {
            file->temporary = path;
            return stream;
        }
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
    file->target = exists ? realpath(path, NULL) : strdup(path);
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

sg_status sg_file_finish(sg_file *file, sg_error *err) {
    sg_sink_flush(&file->sink);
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
