/* The floor of the benchmarks: reads a file, and has yajl parse it with no callbacks. */
#include <stdio.h>
#include <yajl/yajl_parse.h>

int main(int argc, char **argv) {
    static unsigned char buffer[64 * 1024];
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    if (!file) return 2;
    yajl_handle parser = yajl_alloc(NULL, NULL, NULL);
    yajl_status status = yajl_status_ok;
    for (size_t length; !status && (length = fread(buffer, 1, sizeof buffer, file));)
        status = yajl_parse(parser, buffer, length);
    if (!status) status = yajl_complete_parse(parser);
    yajl_free(parser);
    fclose(file);
    return status != yajl_status_ok;
}
