/* The command: a Lua state with the embedded modules, in which `sgengine.command` does the rest. */
#include <lualib.h>
#include <signal.h>
#include <unistd.h>

#include "binding.h"
#include "command/heap.h"
#include "host/embedded.h"

/* Only the wheel's command is linked with lua-cjson. */
#ifndef SGL_OPEN_CJSON
#define SGL_OPEN_CJSON NULL
#endif

enum { FIRST_COLLECTION_KB = 32 * 1024 };

/* In percent, how far the heap grows between minor collections, each of which goes through the
 * large tables of objects; and between major ones, which free little, as old objects mostly last.
 */
enum { YOUNG_PERCENT = 100, OLD_PERCENT = 400 };

static int run_command(lua_State *L) {
    char **arguments = lua_touserdata(L, 1);
    lua_gc(L, LUA_GCGEN, YOUNG_PERCENT, OLD_PERCENT);
    /* Most runs end before they have made this much garbage. */
    lua_gc(L, LUA_GCSTEP, -FIRST_COLLECTION_KB);
    luaL_openlibs(L);
    sgl_preload_modules(L, SGL_OPEN_CJSON);
    lua_getglobal(L, "require");
    lua_pushliteral(L, "sgengine.command");
    lua_call(L, 1, 1);
    lua_newtable(L);
    for (lua_Integer i = 1; arguments[0] && arguments[i]; i++) {
        lua_pushstring(L, arguments[i]);
        lua_rawseti(L, -2, i);
    }
    lua_call(L, 1, 1);
    return 1;
}

static void end_by_signal(int number) {
    sgl_remove_temporary_files(); /* NOLINT(bugprone-signal-handler): it only calls unlink. */
    signal(number, SIG_DFL);
    raise(number);
}

/* The system raises this if a file is cut short in the very moment at which it is parsed. */
static void end_at_bus_error(int number) {
    static const char message[] = "sgengine: an input file was cut short while it was read\n";
    (void)number;
    sgl_remove_temporary_files(); /* NOLINT(bugprone-signal-handler): as above. */
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(EXIT_FAILURE);
}

/* A signal that the caller has set to be ignored, as nohup does, stays so. */
static void clean_up_at(int number) {
    if (signal(number, end_by_signal) == SIG_IGN) signal(number, SIG_IGN);
}

static lua_State *new_state(void) {
#ifdef __SANITIZE_ADDRESS__
    return luaL_newstate(); /* AddressSanitizer sees only blocks that come from malloc. */
#else
    static sgl_heap heap;
    sgl_heap_start_in_huge_pages();
    return lua_newstate(sgl_heap_resize, &heap);
#endif
}

int main(int argc, char **argv) {
    (void)argc;
    /* These become failed writes, so that temporary files are removed. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGBUS, end_at_bus_error);
    clean_up_at(SIGINT);
    clean_up_at(SIGTERM);
    clean_up_at(SIGHUP);
    lua_State *L = new_state();
    if (!L) {
        fputs("sgengine: not enough memory\n", stderr);
        return EXIT_FAILURE;
    }
    lua_pushcfunction(L, run_command);
    lua_pushlightuserdata(L, argv);
    int status = EXIT_FAILURE;
    if (lua_pcall(L, 1, 1, 0) == LUA_OK)
        status = (int)lua_tointeger(L, -1);
    else
        fprintf(stderr, "sgengine: %s\n", lua_isstring(L, -1) ? lua_tostring(L, -1) : "failed");
#ifdef __SANITIZE_ADDRESS__
    lua_close(L); /* For the leak check. Otherwise the exit frees it all, and far sooner. */
#endif
    return status;
}
