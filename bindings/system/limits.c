/* The caps of --restricted. The system keeps them, since no Lua hook could stop string.find. */
#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "binding.h"
#include "support/system.h"

static void end_at_time_limit(int number) {
    static const char message[] = "sgengine: the time of --restricted is up; see --time-limit\n";
    (void)number;
    sgl_remove_temporary_files(); /* NOLINT(bugprone-signal-handler): it only calls unlink. */
    ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
    (void)written; /* The status tells it too. */
    _exit(EXIT_FAILURE);
}

/* A lower limit that the caller has set stays. */
static void lower(lua_State *L, int resource, rlim_t most) {
    struct rlimit limit;
    bool ok = getrlimit(resource, &limit) == 0;
    if (ok && most < limit.rlim_cur) limit.rlim_cur = most;
    if (!ok || setrlimit(resource, &limit) != 0)
        sgl_fail(L, "cannot set a limit: %s", strerror(errno));
}

/* core.set_limits(seconds, megabytes) */
static int set_limits(lua_State *L) {
    signal(SIGXCPU, end_at_time_limit);
    lower(L, RLIMIT_CPU, (rlim_t)luaL_checkinteger(L, 1));
#ifndef __SANITIZE_ADDRESS__ /* AddressSanitizer reserves terabytes, which no cap allows. */
    sg_trim_heap(); /* The command has reserved megabytes for its heap, which would count. */
    lower(L, RLIMIT_DATA, (rlim_t)luaL_checkinteger(L, 2) * 1000 * 1000);
#endif
    return 0;
}

const luaL_Reg sgl_limit_functions[] = {{"set_limits", set_limits}, {0}};
