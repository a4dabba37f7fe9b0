/* Debian compiles its static Lua for programs, which have their own copies of the variables stdin,
 * stdout and stderr. These are such copies for the wheel's library for MXNet. The linker's --wrap
 * gives the names their meaning. */
#include <stdio.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker has chosen the names. */
extern FILE *__real_stdin, *__real_stdout, *__real_stderr;
FILE *__wrap_stdin, *__wrap_stdout, *__wrap_stderr;
/* NOLINTEND(bugprone-reserved-identifier) */

__attribute__((constructor)) static void copy_streams(void) {
    __wrap_stdin = __real_stdin;
    __wrap_stdout = __real_stdout;
    __wrap_stderr = __real_stderr;
}
