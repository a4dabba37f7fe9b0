/* What the command needs of a terminal. Progress is drawn by a timer, since the longest steps are
 * single calls into the engine. */
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

#include "binding.h"

#define ERASE_LINE "\r\033[K"

/* Only the command starts the clock. In a library nothing is written here, so threads may share it.
 */
static bool is_started;
static char task[64];
static volatile sig_atomic_t seconds, is_shown;

static void put(sg_text text) {
    if (write(STDERR_FILENO, text.bytes, text.length) < 0) return; /* It is only a courtesy. */
}

static void tick(int number) {
    (void)number;
    sg_digits digits;
    seconds++;
    if (!task[0]) return;
    is_shown = true;
    put(sg_text_of(ERASE_LINE "sgengine: "));
    put(sg_text_of(task));
    put(sg_text_of("... "));
    put(sg_number_text((uint64_t)seconds, &digits));
    put(sg_text_of(" s"));
}

/* core.start_progress() starts the clock, if standard error is a terminal. */
static int start_progress(lua_State *L) {
    (void)L;
    if (!isatty(STDERR_FILENO)) return 0;
    is_started = true;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = tick, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{1, 0}, {1, 0}}, NULL);
    return 0;
}

/* core.progress(task or nil) names what is shown from now on. */
static int progress(lua_State *L) {
    if (is_started) snprintf(task, sizeof task, "%s", luaL_optstring(L, 1, ""));
    return 0;
}

/* core.erase_progress() clears the line for other output. */
static int erase_progress(lua_State *L) {
    (void)L;
    if (!is_shown) return 0;
    put(sg_text_of(ERASE_LINE));
    is_shown = false;
    return 0;
}

/* core.is_terminal(file) */
static int is_terminal(lua_State *L) {
    const luaL_Stream *stream = luaL_testudata(L, 1, LUA_FILEHANDLE);
    lua_pushboolean(L, stream && stream->closef && isatty(fileno(stream->f)));
    return 1;
}

const luaL_Reg sgl_terminal_functions[] = {{"start_progress", start_progress},
                                           {"progress", progress},
                                           {"erase_progress", erase_progress},
                                           {"is_terminal", is_terminal},
                                           {0}};
