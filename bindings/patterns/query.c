/* Reads the patterns that scripts/sgengine/patterns/compile.lua makes. Its numbers count from 1. */
#include "patterns/query.h"

/* Reads a field of the table on top of the stack. */

static lua_Integer read_integer(lua_State *L, const char *key) {
    lua_getfield(L, -1, key);
    lua_Integer integer = lua_tointeger(L, -1);
    lua_pop(L, 1);
    return integer;
}

/* Fills in an item from the Lua value on top of the stack. `owners` keeps any arrays alive. */
typedef void item_reader(lua_State *L, int owners, void *item);

static void *read_list(lua_State *L, int owners, const char *key, size_t size, item_reader *read,
                       uint32_t *count) {
    lua_getfield(L, -1, key);
    *count = (uint32_t)luaL_len(L, -1);
    char *items = lua_newuserdatauv(L, *count * size, 0);
    lua_rawseti(L, owners, (lua_Integer)lua_rawlen(L, owners) + 1);
    for (uint32_t i = 0; i < *count; i++, lua_pop(L, 1)) {
        lua_rawgeti(L, -1, (lua_Integer)i + 1);
        read(L, owners, items + i * size);
    }
    lua_pop(L, 1);
    return items;
}

static void read_term(lua_State *L, int owners, void *item) {
    static const char *const kinds[] = {"variable", "number", "absent", "call",    "output",
                                        "choice",   "power",  "sum",    "product", NULL};
    (void)owners;
    lua_getfield(L, -1, "kind");
    lua_getfield(L, -2, "number");
    sg_term term = {.kind = (sg_term_kind)luaL_checkoption(L, -2, NULL, kinds),
                    .number = lua_tonumber(L, -1)};
    lua_pop(L, 2);
    term.operands = (sg_span){(uint32_t)read_integer(L, "first_operand") - 1,
                              (uint32_t)read_integer(L, "operand_count")};
    term.first_inverted = (uint32_t)read_integer(L, "first_inverted") - 1;
    term.output = (uint32_t)read_integer(L, "output") - 1;
    term.op = sgl_get_text(L, -1, "op");
    term.is_bound = sgl_get_flag(L, -1, "is_bound");
    term.has_test = sgl_get_flag(L, -1, "has_test");
    *(sg_term *)item = term;
}

static void read_operand(lua_State *L, int owners, void *item) {
    (void)owners;
    *(uint32_t *)item = (uint32_t)lua_tointeger(L, -1) - 1;
}

static void read_capture(lua_State *L, int owners, void *item) {
    (void)owners;
    *(sg_capture *)item =
        (sg_capture){(uint32_t)read_integer(L, "term") - 1, (uint32_t)read_integer(L, "output") - 1,
                     sgl_get_flag(L, -1, "is_result")};
}

static void read_pattern(lua_State *L, int owners, void *item) {
    sg_pattern pattern = {.most_nodes = (uint32_t)read_integer(L, "most_nodes"),
                          .has_guard = sgl_get_flag(L, -1, "where")};
    uint32_t operand_count;
    pattern.terms = read_list(L, owners, "terms", sizeof(sg_term), read_term, &pattern.term_count);
    pattern.operands =
        read_list(L, owners, "operands", sizeof(uint32_t), read_operand, &operand_count);
    pattern.captures =
        read_list(L, owners, "captures", sizeof(sg_capture), read_capture, &pattern.capture_count);
    *(sg_pattern *)item = pattern;
}

static void read_arithmetic(lua_State *L, int owners, void *item) {
    (void)owners;
    *(sg_arithmetic *)item =
        (sg_arithmetic){sgl_get_text(L, -1, "op"), sgl_get_text(L, -1, "group"),
                        *sgl_get_text(L, -1, "sign").bytes, (uint32_t)read_integer(L, "held") - 1};
}

sg_query sgl_read_query(lua_State *L) {
    sg_editor *editor = &sgl_check_graph(L, SGL_QUERY_GRAPH)->editor;
    luaL_checktype(L, SGL_QUERY, LUA_TTABLE);
    sg_query query = {.registry = editor->registry};
    lua_newtable(L);
    int owners = lua_gettop(L);
    lua_pushvalue(L, SGL_QUERY);
    query.patterns =
        read_list(L, owners, "patterns", sizeof(sg_pattern), read_pattern, &query.pattern_count);
    query.arithmetic = read_list(L, owners, "arithmetic", sizeof(sg_arithmetic), read_arithmetic,
                                 &query.arithmetic_count);
    lua_pop(L, 1);
    query.graph = editor->graph;
    query.is_edited = editor->is_edited;
    query.uses = sg_editor_uses(editor);
    if (!query.uses) sgl_out_of_memory(L);
    return query;
}
