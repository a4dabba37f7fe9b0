#include "support/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void sg_error_set(sg_error *err, sg_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
    err->status = status;
}

void sg_error_prefix(sg_error *err, const char *format, ...) {
    char cause[sizeof err->message];
    memcpy(cause, err->message, sizeof cause);
    va_list arguments;
    va_start(arguments, format);
    /* The place gets half of the room at most, so that a long path cannot push out the cause. */
    vsnprintf(err->message, sizeof err->message / 2, format, arguments);
    va_end(arguments);
    size_t used = strlen(err->message);
    size_t room = sizeof err->message - used;
    snprintf(err->message + used, room, ": %.*s", (int)room - 3, cause);
}
