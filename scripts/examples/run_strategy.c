/* Runs a Lua strategy from C: run_strategy STRATEGY GRAPH > RESULT
 * `make` builds it as build/run-strategy-example. */
#include <sgengine_lua.h>
#include <stdio.h>

static sg_status partition(sg_lua *lua, const char *strategy, const char *path, sg_error *err) {
    sg_engine *engine = NULL;
    sg_graph *graph = NULL;
    char *bytes = NULL;
    size_t size = 0;
    sg_status status = sg_engine_new(&engine, err);
    if (!status) status = sg_graph_load(engine, path, &graph, err);
    if (!status) status = sg_graph_to_bytes(engine, graph, &bytes, &size, err);
    if (!status) status = sg_lua_run(lua, strategy, bytes, size, err);
    sg_bytes_free(bytes);
    sg_graph_free(graph);
    sg_engine_free(engine);
    return status;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: run_strategy STRATEGY GRAPH\n", stderr);
        return 2;
    }
    sg_lua *lua = NULL;
    sg_error err;
    sg_status status = sg_lua_new(&lua, &err);
    if (!status) status = partition(lua, argv[1], argv[2], &err);
    if (status) {
        fprintf(stderr, "%s\n", err.message);
    } else {
        size_t size;
        const char *result = sg_lua_graph(lua, &size);
        fwrite(result, 1, size, stdout);
        for (size_t i = 0; sg_lua_warning(lua, i); i++)
            fprintf(stderr, "warning: %s\n", sg_lua_warning(lua, i));
    }
    sg_lua_free(lua);
    return status ? 1 : 0;
}
