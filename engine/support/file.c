#include "support/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "support/system.h"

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
    if (stream && fstat(fileno(stream), &status) == 0 && S_ISREG(status.st_mode))
        content->access = sg_access_of(&status);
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
    return SG_FAIL(err, SG_ERR_IO, "%s: cannot write: %s", file->name, strerror(failure));
}

/* The name does not build on the target's, which may already be as long as a name can be.
 * The address tells apart the files that are open at once. The caller frees it. */
static char *name_beside(const sg_file *file, const char *purpose) {
    sg_text folder = sg_folder_of(file->target);
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    size_t size = folder.length + 96;
    char *path = malloc(size);
    if (path)
        snprintf(path, size, "%.*s/.sgengine-%s-%ld-%p-%ld", (int)folder.length, folder.bytes,
                 purpose, (long)getpid(), (const void *)file, now.tv_nsec);
    return path;
}

static int create(const char *path, mode_t mode) {
    return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

/* Only making a file shows what mode and group the umask and the folder give to a new one. Anyone
 * might open that file, so it is not the one that gets the content. */
static bool find_usual_status(const char *path, struct stat *status) {
    int probe = create(path, 0666);
    if (probe < 0) return false;
    bool ok = fstat(probe, status) == 0;
    close(probe);
    return unlink(path) == 0 && ok;
}

/* Only root can give a file away. If not even the group can be kept, the new one gains no right. */
static void take_over(sg_file *file, int descriptor, const struct stat *old) {
    file->mode = old->st_mode & 0777;
    if (fchown(descriptor, old->st_uid, old->st_gid) == 0 ||
        fchown(descriptor, (uid_t)-1, old->st_gid) == 0)
        file->group = old->st_gid;
    else
        file->mode &= S_IRWXU | (file->mode & S_IRWXO) << 3 | S_IRWXO;
}

/* `old` is NULL if it replaces no file. */
static FILE *create_temporary(sg_file *file, const struct stat *old) {
    struct stat usual;
    file->temporary = name_beside(file, "new"); /* A signal may come once the file is there. */
    if (!file->temporary || !find_usual_status(file->temporary, &usual)) return NULL;
    int descriptor = create(file->temporary, 0600);
    if (descriptor < 0) return NULL;
    file->mode = usual.st_mode & 0777;
    file->group = usual.st_gid;
    if (old) take_over(file, descriptor, old);
    FILE *stream = fdopen(descriptor, "wb");
    if (!stream) close(descriptor);
    return stream;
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
    return file->target ? create_temporary(file, exists ? &old : NULL) : NULL;
}

sg_status sg_file_open(sg_file *file, const char *path, sg_error *err) {
    *file = (sg_file){.name = path ? path : "standard output"};
    file->sink.stream = path ? open_stream(file, path) : stdout;
    file->sink.is_discarded = path && strcmp(path, "/dev/null") == 0;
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
    if (!sg_flush_to_disk(fileno(sink->stream)) && errno != EINVAL) sink->failure = errno;
}

static bool is_all_zero(sg_text text) {
    return !text.bytes[0] && memcmp(text.bytes, text.bytes + 1, text.length - 1) == 0;
}

/* The last byte is written, so that the file has its whole length. */
static void leave_hole(sg_sink *sink, size_t size, bool is_last) {
    sg_sink_flush(sink);
    if (!sink->failure && fseeko(sink->stream, (off_t)size - is_last, SEEK_CUR) != 0)
        sink->failure = errno;
    if (is_last) sg_sink_put(sink, (sg_text){"", 1});
}

void sg_file_put_zeros(sg_file *file, size_t count) {
    if (file->temporary && count >= HOLE_SIZE)
        leave_hole(&file->sink, count, true);
    else
        while (count--) sg_sink_put(&file->sink, (sg_text){"", 1});
}

/* No signal can interrupt a flush, so each must be short. */
void sg_file_put_bulk(sg_file *file, const sg_storage *storage, sg_text bytes) {
    char *copy = malloc(HOLE_SIZE);
    if (!copy) file->sink.failure = ENOMEM;
    while (copy && bytes.length) {
        size_t size = bytes.length < HOLE_SIZE ? bytes.length : HOLE_SIZE;
        if (!sg_sink_fetch(&file->sink, storage, (sg_text){bytes.bytes, size}, copy)) break;
        bytes = sg_text_after(bytes, size);
        if (file->temporary && size == HOLE_SIZE && is_all_zero((sg_text){copy, size}))
            leave_hole(&file->sink, size, !bytes.length);
        else
            sg_sink_put(&file->sink, (sg_text){copy, size});
        file->unflushed += size;
        if (file->unflushed < BULK_STEP) continue;
        flush_to_disk(file);
        file->unflushed = 0;
    }
    free(copy);
}

sg_status sg_file_finish(sg_file *file, sg_error *err) {
    sg_sink *sink = &file->sink;
    flush_to_disk(file);
    close_stream(sink);
    file->access = sink->access;
    sg_status status = sink->unreadable ? sg_sink_check(sink, err) : SG_OK;
    if (status == SG_OK && sink->failure) status = cannot_write(file, sink->failure, err);
    sg_sink_release(sink); /* Thousands of files may be waiting to be committed. */
    return status;
}

/* A link leaves the old file in its place meanwhile, but not every file system has links. */
static bool keep_previous(sg_file *file) {
    char *path = name_beside(file, "old");
    if (!path) return false;
    if (link(file->target, path) == 0 || (errno != ENOENT && rename(file->target, path) == 0)) {
        file->previous = path;
        return true;
    }
    free(path);
    return errno == ENOENT;
}

/* In a folder of another user's, the name might be a link by now. Not every file system has modes.
 */
static void set_mode(const sg_file *file) {
    int descriptor = open(file->temporary, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0) return;
    fchmod(descriptor, sg_access_limit(file->access, file->mode, file->group));
    close(descriptor);
}

sg_status sg_file_commit(sg_file *file, bool is_undoable, sg_error *err) {
    if (!file->temporary) return SG_OK;
    set_mode(file);
    if ((is_undoable && !keep_previous(file)) || rename(file->temporary, file->target) != 0)
        return cannot_write(file, errno, err);
    free(file->temporary);
    file->temporary = NULL;
    return SG_OK;
}

void sg_file_undo(sg_file *file) {
    if (!file->previous && file->target && !file->temporary) unlink(file->target);
    if (!file->previous || rename(file->previous, file->target) == 0) return;
    free(file->previous); /* It may be all that is left of the old file, so it stays. */
    file->previous = NULL;
}

int sg_open_folder_of(const char *path) {
    char folder[PATH_MAX];
    if (!join_path(sg_folder_of(path), ".", folder)) return -1;
    return open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

void sg_flush_folder_of(const char *path) {
    int descriptor = sg_open_folder_of(path);
    if (descriptor < 0) return;
    sg_flush_to_disk(descriptor);
    close(descriptor);
}

void sg_file_release(sg_file *file) {
    close_stream(&file->sink);
    if (file->temporary) remove(file->temporary);
    if (file->previous) remove(file->previous);
    sg_sink_release(&file->sink);
    free(file->temporary);
    free(file->previous);
    free(file->target);
    *file = (sg_file){0};
}

sg_status sg_file_close(sg_file *file, sg_status status, sg_error *err) {
    if (status == SG_OK) status = sg_file_finish(file, err);
    if (status == SG_OK) status = sg_file_commit(file, false, err);
    if (status == SG_OK && file->target) sg_flush_folder_of(file->target);
    sg_file_release(file);
    return status;
}
