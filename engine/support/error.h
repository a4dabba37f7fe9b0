/* Filling in an sg_error, and passing failures up. */
#ifndef SG_ERROR_H
#define SG_ERROR_H

#include "sgengine.h"

#define SG_PRINTF(position) __attribute__((format(printf, position, (position) + 1)))

SG_PRINTF(3) void sg_error_set(sg_error *err, sg_status status, const char *format, ...);

/* Puts a place and ": " in front of the message of an error that is passing through. */
SG_PRINTF(2) void sg_error_prefix(sg_error *err, const char *format, ...);

/* These give the status, and are macros so that static analysis sees that it is a failure. */
#define SG_FAIL(err, status, ...) (sg_error_set(err, status, __VA_ARGS__), (status))
#define SG_OUT_OF_MEMORY(err) SG_FAIL(err, SG_ERR_MEMORY, "not enough memory")

/* Returns a failure to the caller. Use it only where there is nothing to release. */
#define SG_TRY(call)                                                                               \
    do {                                                                                           \
        sg_status tried = (call);                                                                  \
        if (tried != SG_OK) return tried;                                                          \
    } while (0)

#endif
