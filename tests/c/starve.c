/* Runs a Lua file that can make any one allocation fail: starve FILE. It is linked with --wrap, so
 * it sees the engine's allocations, but not those inside yajl or the C library. */
#include <errno.h>
#include <lualib.h>

#include "binding.h"

static lua_Integer countdown; /* The allocation that takes it to 0 fails. */
static bool fails_retry;

static bool fails(void) {
    if (countdown <= 0 || --countdown) return false;
    errno = ENOMEM;
    return true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
void *__real_malloc(size_t size), *__real_calloc(size_t count, size_t size),
    *__real_realloc(void *block, size_t size);
char *__real_strdup(const char *text);

/* With musl, the linker refuses hidden ones if a shared library calls malloc. */
#pragma GCC visibility push(default)
void *__wrap_malloc(size_t size) { return fails() ? NULL : __real_malloc(size); }
void *__wrap_calloc(size_t count, size_t size) {
    return fails() ? NULL : __real_calloc(count, size);
}
void *__wrap_realloc(void *block, size_t size) {
    return fails() ? NULL : __real_realloc(block, size);
}
char *__wrap_strdup(const char *text) { return fails() ? NULL : __real_strdup(text); }
#pragma GCC visibility pop
/* NOLINTEND(bugprone-reserved-identifier) */

/* After a failure Lua collects garbage, and tries once more. */
static void *resize(void *user, void *block, size_t old_size, size_t new_size) {
    (void)user, (void)old_size;
    if (!new_size) {
        free(block);
        return NULL;
    }
    bool is_retry = fails_retry;
    fails_retry = !is_retry && fails();
    return is_retry || fails_retry ? NULL : __real_realloc(block, new_size);
}

/* starve(n, fn) calls `fn` with its nth allocation failing. It gives whether there were so many,
 * and then what pcall would. */
static int starve(lua_State *L) {
    countdown = luaL_checkinteger(L, 1);
    int status = lua_pcall(L, 0, 1, 0);
    lua_pushboolean(L, countdown == 0);
    countdown = 0;
    fails_retry = false;
    lua_pushboolean(L, status == LUA_OK);
    lua_rotate(L, -3, 2);
    return 3;
}

int main(int argc, char **argv) {
    lua_State *L = lua_newstate(resize, NULL);
    luaL_openlibs(L);
    luaL_requiref(L, "sgengine.core", luaopen_sgengine_core, false);
    lua_register(L, "starve", starve);
    int status = argc == 2 ? luaL_dofile(L, argv[1]) : LUA_ERRFILE;
    if (status != LUA_OK) fprintf(stderr, "%s\n", luaL_tolstring(L, -1, NULL));
    lua_close(L);
    return status != LUA_OK;
}
