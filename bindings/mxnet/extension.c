/* An extension of MXNet 1.9.1 with one graph pass, "sgengine". MXNet looks these functions up by
 * name, and takes non-zero for success. scripts/sgengine/host/mxnet/extension.lua does the work.
 */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for dladdr. */
#include <dlfcn.h>

#include "formats/mxnet/mxnet.h"
#include "host/host.h"
#include "mxnet/caller.h"

/* NOLINTBEGIN(bugprone-reserved-identifier): MXNet has chosen the names. */
#pragma GCC visibility push(default)

enum { LIBRARY_VERSION = 11, OLDEST_MXNET = 10900 };

typedef void allocator(const void *context, const int64_t *sizes, int rank, const char *device,
                       int device_id, int dtype, const char *name, int is_argument, void **data);

/* The arguments or the auxiliary states, as MXNet lists them. */
typedef struct {
    const char *const *names;
    int count;
    void *const *data;
    const int64_t *const *sizes;
    const int *ranks, *dtypes;
    const char *const *devices;
    bool is_aux;
} array_list;

/* MXNet asks for the message right after a call, in the same thread. */
static _Thread_local sg_error last_error;

/* Of an array on a GPU, only the shape and the type can be read. */
static sg_status lend_arrays(sg_lua *lua, array_list list, sg_error *err) {
    for (int i = 0; i < list.count; i++) {
        sg_dtype dtype = sg_format_dtype(&sg_mxnet_format, (uint64_t)list.dtypes[i]);
        bool is_readable = !strcmp(list.devices[i], "cpu");
        sg_lua_array array = {list.names[i],
                              sg_dtype_name(dtype),
                              (size_t)list.ranks[i],
                              list.sizes[i],
                              is_readable ? list.data[i] : NULL,
                              list.is_aux};
        if (dtype && list.ranks[i] >= 0) SG_TRY(sgl_host_lend_input(lua, &array, err));
    }
    return SG_OK;
}

/* MXNet hands over its arrays while its threads may still be filling them. If one of those has
 * failed, only this wait hears of it. */
static sg_status wait_for_arrays(allocator *of_mxnet, sg_error *err) {
    Dl_info place;
    void *mxnet =
        dladdr((void *)of_mxnet, &place) ? dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!mxnet) return SG_OK;
    int (*wait_for_all)(void) = (int (*)(void))dlsym(mxnet, "MXNDArrayWaitAll");
    const char *(*last_failure)(void) = (const char *(*)(void))dlsym(mxnet, "MXGetLastError");
    dlclose(mxnet);
    if (!wait_for_all || !last_failure || wait_for_all() == 0) return SG_OK;
    return SG_FAIL(err, SG_ERR_INVALID, "MXNet failed to compute an array: %s", last_failure());
}

static sg_status run(sg_lua *lua, const char *json, const char *const *keys,
                     const char *const *values, int count, sg_error *err) {
    const char *strategy = NULL;
    for (int i = 0; i < count; i++) {
        if (!strcmp(keys[i], "strategy"))
            strategy = values[i];
        else
            SG_TRY(sg_lua_set_option(lua, keys[i], values[i], err));
    }
    if (!strategy)
        return SG_FAIL(err, SG_ERR_INVALID,
                       "expected the keyword strategy, as in strategy='npu.lua'");
    return sgl_host_run(lua, "sgengine.host.mxnet.extension", strategy, json, strlen(json), err);
}

static void give_weights(const sg_lua *lua, allocator *allocate, const void *context) {
    const sg_lua_array *weight;
    for (size_t i = 0; (weight = sg_lua_new_weight(lua, i)); i++) {
        sg_dtype dtype = sg_dtype_find(sg_text_of(weight->dtype));
        size_t size = sg_dtype_bytes(dtype, 1);
        for (size_t axis = 0; axis < weight->rank; axis++) size *= (size_t)weight->sizes[axis];
        void *data = NULL;
        allocate(context, weight->sizes, (int)weight->rank, "cpu", 0,
                 (int)sg_format_dtype_code(&sg_mxnet_format, dtype), weight->name, !weight->is_aux,
                 &data);
        if (size) memcpy(data, weight->data, size);
    }
}

/* MXNet shows messages only after a failure, so warnings go where its own do. */
static void print_warnings(const sg_lua *lua) {
    const char *warning;
    for (size_t i = 0; (warning = sg_lua_warning(lua, i)); i++)
        fprintf(stderr, "sgengine: warning: %s\n", warning);
}

/* Each call has a new state, so a strategy's file is read anew. */
int _passCallGraphPass(void *token, const char *json, char **out, const char *const *keys,
                       const char *const *values, int option_count, const char *pass_name,
                       const char *const *arg_names, int arg_count, void *const *arg_data,
                       const int64_t *const *arg_sizes, const int *arg_ranks, const int *arg_dtypes,
                       const size_t *arg_versions, const char *const *arg_devices,
                       const int *arg_device_ids, const char *const *aux_names, int aux_count,
                       void *const *aux_data, const int64_t *const *aux_sizes, const int *aux_ranks,
                       const int *aux_dtypes, const size_t *aux_versions,
                       const char *const *aux_devices, const int *aux_device_ids,
                       allocator *allocate, const void *context) {
    (void)token, (void)pass_name, (void)arg_versions, (void)aux_versions;
    (void)arg_device_ids, (void)aux_device_ids;
    array_list args = {arg_names, arg_count,  arg_data,    arg_sizes,
                       arg_ranks, arg_dtypes, arg_devices, false};
    array_list aux = {aux_names, aux_count,  aux_data,    aux_sizes,
                      aux_ranks, aux_dtypes, aux_devices, true};
    sg_error *err = &last_error;
    sg_lua *lua = NULL;
    size_t size;
    sg_status status = wait_for_arrays(allocate, err);
    if (!status) status = sg_lua_new(&lua, err);
    if (!status) status = sgl_describe_caller(lua, err);
    if (!status) status = lend_arrays(lua, args, err);
    if (!status) status = lend_arrays(lua, aux, err);
    if (!status) status = run(lua, json, keys, values, option_count, err);
    if (!status && !(*out = strdup(sg_lua_graph(lua, &size)))) status = SG_OUT_OF_MEMORY(err);
    if (!status) {
        give_weights(lua, allocate, context);
        print_warnings(lua);
    }
    sg_lua_free(lua);
    last_error.status = status;
    return status == SG_OK;
}

int _opVersion(void) { return LIBRARY_VERSION; }

int initialize(int version) {
    if (version >= OLDEST_MXNET) return true;
    sg_error_set(&last_error, SG_ERR_INVALID, "sgengine needs MXNet 1.9, got version %d", version);
    return false;
}

int _msgSize(void) { return last_error.status != SG_OK; }

int _msgGet(int index, const char **message) {
    (void)index;
    *message = last_error.message;
    return true;
}

void _opCallFree(void *memory) { free(memory); }

int _passRegSize(void) { return 1; }

/* MXNet only hands the token back. */
void _passRegGet(int index, const void **token, const char **name) {
    (void)index;
    *token = *name = "sgengine";
}

/* The library has no operators and no partitioners. So MXNet calls only the first two of these,
 * but refuses a library that lacks any. */
#define NONE(name)                                                                                 \
    int name(void) { return 0; }
/* clang-format off */
NONE(_opRegSize) NONE(_partRegSize)
NONE(_opRegGet) NONE(_opCallParseAttrs) NONE(_opCallInferShape) NONE(_opCallInferType)
NONE(_opCallInferSType) NONE(_opCallFCompute) NONE(_opCallMutateInputs) NONE(_opCallCreateOpState)
NONE(_opCallDestroyOpState) NONE(_opCallFStatefulCompute)
NONE(_partRegGetCount) NONE(_partRegGet) NONE(_partCallSupportedOps) NONE(_partCallCreateSelector)
NONE(_partCallSelect) NONE(_partCallSelectInput) NONE(_partCallSelectOutput) NONE(_partCallFilter)
NONE(_partCallReset) NONE(_partCallReviewSubgraph)
/* clang-format on */

#pragma GCC visibility pop
    /* NOLINTEND(bugprone-reserved-identifier) */
