/* Tests of sgengine_lua.h, which tests/api/c_api_spec.lua runs: host-tests RUNS. Two threads each
 * make so many runs. The folder has double.lua, a pass and a strategy, and graph.json:
 *   x -> f=FullyConnected{num_hidden=1, no_bias=True} -> s=sin */
#include <pthread.h>
#include <sgengine_lua.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char graph[4096];
static size_t graph_size;
static long runs;

static void check(bool holds, int line, const sg_error *err) {
    if (holds) return;
    fprintf(stderr, "host_tests.c:%d: failed; the last error was '%s'\n", line, err->message);
    exit(1);
}

#define CHECK(condition) check(condition, __LINE__, &err)
#define DO(call) CHECK((call) == SG_OK)

static void test_run(sg_lua *lua) {
    sg_error err = {0};
    const int64_t sizes[] = {1, 2};
    const float weight[] = {1, 3};
    size_t size;
    DO(sg_lua_set_option(lua, "factor", "2.5", &err));
    DO(sg_lua_set_input(lua, &(sg_lua_array){"x", NULL, 2, sizes, NULL, false}, &err));
    DO(sg_lua_set_input(lua, &(sg_lua_array){"f_weight", "float32", 2, sizes, weight, false},
                        &err));
    DO(sg_lua_run(lua, "double.lua", graph, graph_size, &err));
    CHECK(strstr(sg_lua_graph(lua, &size), "__subgraph__") && size > graph_size);
    CHECK(!strstr(sg_lua_graph(lua, &size), "_CachedOp"));
    CHECK(strstr(sg_lua_report(lua), "\"flops_taken\": 4"));
    CHECK(strstr(sg_lua_warning(lua, 0), "sine") && !sg_lua_warning(lua, 1));
    const sg_lua_array *scaled = sg_lua_new_weight(lua, 0);
    CHECK(scaled && !strcmp(scaled->name, "f_weight") && !sg_lua_new_weight(lua, 1));
    CHECK(scaled && scaled->sizes[1] == 2 && ((const float *)scaled->data)[1] == 7.5);
    CHECK(sg_lua_set_form(lua, "flat", &err) == SG_ERR_INVALID && strstr(err.message, "'labels'"));
    DO(sg_lua_set_form(lua, "functions", &err));
    DO(sg_lua_run(lua, "double.lua", graph, graph_size, &err));
    CHECK(strstr(sg_lua_graph(lua, &size), "_CachedOp"));
    CHECK(strstr(sg_lua_warning(lua, 1), "NaiveEngine"));
    DO(sg_lua_set_form(lua, NULL, &err));
}

static void test_errors(sg_lua *lua) {
    sg_error err = {0};
    size_t size;
    DO(sg_lua_clear(lua, &err));
    CHECK(sg_lua_run(lua, "double.lua", graph, graph_size, &err) == SG_ERR_CALLBACK);
    CHECK(strstr(err.message, "double.lua:3:") && !sg_lua_graph(lua, &size) && !sg_lua_report(lua));
    CHECK(sg_lua_run(lua, "npu", "{", 1, &err) == SG_ERR_INVALID);
    CHECK(sg_lua_run(lua, "missing.lua", "", 0, &err) == SG_ERR_INVALID);
    CHECK(sg_lua_set_input(lua, &(sg_lua_array){"w", "real", 0, NULL, NULL, false}, &err));
    CHECK(sg_lua_set_input(lua, &(sg_lua_array){"w", "real", 0, NULL, "", false}, &err));
    DO(sg_lua_set_dim(lua, "batch", 1, &err));
    CHECK(sg_lua_run(lua, "npu", graph, graph_size, &err) && strstr(err.message, "'batch'"));
    DO(sg_lua_clear(lua, &err));
    DO(sg_lua_add_pass(lua, "simplify", &err));
    DO(sg_lua_run(lua, "npu", graph, graph_size, &err));
}

static void *work(void *unused) {
    sg_error err = {0};
    sg_lua *lua = NULL;
    DO(sg_lua_new(&lua, &err));
    for (long run = 0; run < runs; run++) test_run(lua);
    test_errors(lua);
    sg_lua_free(lua);
    return unused;
}

int main(int argc, char **argv) {
    sg_error err = {0};
    FILE *file = argc == 2 ? fopen("graph.json", "rb") : NULL;
    if (!file) return 2;
    graph_size = fread(graph, 1, sizeof graph, file);
    fclose(file);
    runs = strtol(argv[1], NULL, 10);
    pthread_t other;
    CHECK(pthread_create(&other, NULL, work, NULL) == 0);
    work(NULL);
    pthread_join(other, NULL);
    CHECK(signal(SIGTERM, SIG_DFL) == SIG_DFL);
    return 0;
}
