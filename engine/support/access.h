/* Who may read some bytes, so that a copy of them is never more open than their file. */
#ifndef SG_ACCESS_H
#define SG_ACCESS_H

#include <stdbool.h>
#include <sys/stat.h>

/* Zeroed, it stands for everyone. */
typedef struct {
    bool is_private; /* Only the owner may read them... */
    bool has_group;  /* ...and this group, if there is one. */
    gid_t group;
} sg_access;

static inline sg_access sg_access_of(const struct stat *file) {
    return (sg_access){!(file->st_mode & S_IROTH), file->st_mode & S_IRGRP, file->st_gid};
}

/* Leaves those who are among `others` too. */
static inline void sg_access_narrow(sg_access *access, sg_access others) {
    if (!access->is_private)
        *access = others;
    else if (others.is_private && !(others.has_group && others.group == access->group))
        access->has_group = false;
}

/* What is left of the mode of a file of that group. */
static inline mode_t sg_access_limit(sg_access access, mode_t mode, gid_t group) {
    if (!access.is_private) return mode;
    return mode & (access.has_group && access.group == group ? S_IRWXU | S_IRWXG : S_IRWXU);
}

#endif
