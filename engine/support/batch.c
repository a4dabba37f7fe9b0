#include "support/batch.h"

#include <errno.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

struct sg_batch_entry {
    sg_batch_entry *older;
    sg_file file;
    volatile bool is_new_folder;
    char path[];
};

static sg_batch_entry *add_entry(sg_batch *batch, sg_text path) {
    sg_batch_entry *entry = calloc(1, sizeof *entry + path.length + 1);
    if (!entry) return NULL;
    memcpy(entry->path, path.bytes, path.length);
    entry->older = batch->newest;
    return batch->newest = entry;
}

sg_status sg_batch_open(sg_batch *batch, const char *path, sg_file **out, sg_error *err) {
    sg_batch_entry *entry = add_entry(batch, sg_text_of(path ? path : ""));
    if (!entry) return SG_OUT_OF_MEMORY(err);
    SG_TRY(sg_file_open(&entry->file, path ? entry->path : NULL, err));
    const char *target = entry->file.target;
    if (target && sg_strings_find(&batch->targets, sg_text_of(target)) != SG_NONE)
        return SG_FAIL(err, SG_ERR_INVALID, "%s: expected one output to go there, got two", path);
    if (target && sg_strings_intern(&batch->targets, sg_text_of(target)) == SG_NONE)
        return SG_OUT_OF_MEMORY(err);
    *out = &entry->file;
    return SG_OK;
}

static sg_status make_one_folder(sg_batch *batch, sg_text path, sg_error *err) {
    sg_batch_entry *entry = add_entry(batch, path);
    if (!entry) return SG_OUT_OF_MEMORY(err);
    entry->is_new_folder = mkdir(entry->path, 0777) == 0;
    if (entry->is_new_folder || errno == EEXIST) return SG_OK;
    return SG_FAIL(err, SG_ERR_IO, "%s: cannot create: %s", entry->path, strerror(errno));
}

sg_status sg_batch_make_folder(sg_batch *batch, sg_text path, sg_error *err) {
    for (size_t end = 1; end <= path.length; end++)
        if (path.bytes[end - 1] != '/' && (end == path.length || path.bytes[end] == '/'))
            SG_TRY(make_one_folder(batch, (sg_text){path.bytes, end}, err));
    return SG_OK;
}

void sg_batch_lock_folder_of(sg_batch *batch, const char *path) {
    if (batch->has_lock) return;
    batch->lock = sg_open_folder_of(path);
    batch->has_lock = batch->lock >= 0;
    while (batch->has_lock && flock(batch->lock, LOCK_EX) != 0 && errno == EINTR) continue;
}

bool sg_batch_replaces(const sg_batch *batch, const char *path) {
    char target[PATH_MAX];
    return sg_find_target(path, target) &&
           sg_strings_find(&batch->targets, sg_text_of(target)) != SG_NONE;
}

sg_file *sg_batch_find(const sg_batch *batch, const char *path) {
    for (sg_batch_entry *entry = batch->newest; entry; entry = entry->older)
        if (entry->file.target && strcmp(entry->path, path) == 0) return &entry->file;
    return NULL;
}

/* Those that have got new names, from the newest entry up to `end`. */
static void flush_folders(const sg_batch *batch, const sg_batch_entry *end) {
    sg_text flushed = {0};
    for (const sg_batch_entry *entry = batch->newest; entry != end; entry = entry->older) {
        const char *path = entry->is_new_folder ? entry->path : entry->file.target;
        if (!path || sg_text_equal(sg_folder_of(path), flushed)) continue;
        sg_flush_folder_of(path);
        flushed = sg_folder_of(path);
    }
}

static sg_status commit(sg_batch *batch, sg_error *err) {
    const sg_batch_entry *last = NULL;
    for (const sg_batch_entry *entry = batch->newest; entry; entry = entry->older)
        if (entry->file.target) last = entry;
    for (sg_batch_entry *entry = batch->newest; entry; entry = entry->older) {
        if (entry == last) flush_folders(batch, last);
        sg_access_narrow(&entry->file.access, batch->access);
        if (sg_file_commit(&entry->file, entry != last, err) == SG_OK) continue;
        for (sg_batch_entry *done = batch->newest; done != entry->older; done = done->older)
            sg_file_undo(&done->file);
        return err->status;
    }
    flush_folders(batch, NULL);
    return SG_OK;
}

sg_status sg_batch_close(sg_batch *batch, sg_status status, sg_error *err) {
    if (status == SG_OK) status = commit(batch, err);
    for (sg_batch_entry *entry; (entry = batch->newest); free(entry)) {
        batch->newest = entry->older;
        sg_file_release(&entry->file);
        if (status != SG_OK && entry->is_new_folder) rmdir(entry->path);
    }
    if (batch->has_lock) close(batch->lock);
    sg_strings_release(&batch->targets);
    sg_strings_release(&batch->copies);
    return status;
}

void sg_batch_abandon(const sg_batch *batch) {
    for (const sg_batch_entry *entry = batch->newest; entry; entry = entry->older) {
        if (entry->file.temporary) unlink(entry->file.temporary);
        if (entry->is_new_folder) rmdir(entry->path);
    }
}
