/* libFuzzer's way into the function of tests/fuzz/targets.lua that FUZZ_TARGET names. An error that
 * it raises is a finding. */
#include <lualib.h>

#include "binding.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* libFuzzer cannot see into Lua, so the lines that run are counted for it here. */
__attribute__((section("__libfuzzer_extra_counters"))) static uint8_t line_counts[1 << 14];

static void count_line(lua_State *L, lua_Debug *frame) {
    lua_getinfo(L, "S", frame);
    size_t place =
        frame->srclen * 1021 + (size_t)frame->linedefined * 31 + (size_t)frame->currentline;
    line_counts[place % sizeof line_counts]++;
}

static void check(lua_State *L, int status) {
    if (status == LUA_OK) return;
    fprintf(stderr, "%s\n", lua_tostring(L, -1));
    abort();
}

/* Leaves the target on the stack. */
static lua_State *start(void) {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    luaL_requiref(L, "sgengine.core", luaopen_sgengine_core, false);
    check(L, luaL_dostring(L, "return require('fuzz.targets')[os.getenv('FUZZ_TARGET')]"));
    lua_sethook(L, count_line, LUA_MASKLINE, 0);
    return L;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static lua_State *L;
    if (!L) L = start();
    lua_pushvalue(L, -1);
    lua_pushlstring(L, (const char *)data, size);
    check(L, lua_pcall(L, 1, 0, 0));
    return 0;
}
