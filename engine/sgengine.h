/* What every part of the engine shares with its callers: the version and the way calls fail.
 *
 * The engine has no global state. A call that returns a status fills *err on failure, keeps
 * nothing, and leaves its `out` parameter untouched. */
#ifndef SGENGINE_H
#define SGENGINE_H

#define SG_VERSION "0.1.0"

typedef enum {
    SG_OK,
    SG_ERR_MEMORY,
    SG_ERR_INVALID, /* Bad input, or a limit was passed. */
    SG_ERR_IO,
    SG_ERR_CALLBACK
} sg_status;

/* Holds no heap memory, so it may be dropped at any time. */
typedef struct {
    sg_status status;
    char message[1024];
} sg_error;

#endif
