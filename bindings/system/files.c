/* What Lua's own library cannot ask of the system: paths, the environment, and other programs. */
#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "binding.h"
#include "support/system.h"

/* core.real_path(path) gives the one spelling of a file that exists, or else nil. */
static int real_path(lua_State *L) {
    char resolved[PATH_MAX];
    lua_pushstring(L, realpath(luaL_checkstring(L, 1), resolved));
    return 1;
}

/* core.program_path() gives the file of the running program, or else nil. */
static int program_path(lua_State *L) {
    char path[PATH_MAX];
    lua_pushstring(L, sg_find_program(path) ? path : NULL);
    return 1;
}

/* core.exists(path) counts a link that leads nowhere. */
static int exists(lua_State *L) {
    struct stat status;
    lua_pushboolean(L, lstat(sgl_check_path(L, 1), &status) == 0);
    return 1;
}

/* core.is_file(path) tells whether it leads to a regular file. */
static int is_file(lua_State *L) {
    struct stat status;
    lua_pushboolean(L, stat(sgl_check_path(L, 1), &status) == 0 && S_ISREG(status.st_mode));
    return 1;
}

/* core.set_env(name, value or nil) */
static int set_env(lua_State *L) {
    sg_error err;
    if (sg_set_env(luaL_checkstring(L, 1), luaL_optstring(L, 2, NULL), &err) != SG_OK)
        sgl_fail(L, "%s", err.message);
    return 0;
}

/* core.exec(program, ...) replaces the process, or else gives the reason why it cannot. */
static int exec(lua_State *L) {
    int count = lua_gettop(L);
    const char **arguments = lua_newuserdatauv(L, ((size_t)count + 1) * sizeof *arguments, 0);
    for (int i = 0; i < count; i++) arguments[i] = luaL_checkstring(L, i + 1);
    arguments[count] = NULL;
    execvp(luaL_checkstring(L, 1), (char *const *)arguments);
    lua_pushstring(L, strerror(errno));
    return 1;
}

const luaL_Reg sgl_file_functions[] = {{"exec", exec},
                                       {"real_path", real_path},
                                       {"exists", exists},
                                       {"is_file", is_file},
                                       {"set_env", set_env},
                                       {"program_path", program_path},
                                       {0}};
