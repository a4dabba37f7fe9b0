/* MXNet tells a pass neither which of its arrays are sparse, nor whether Gluon is the caller, and
 * no result is right without knowing. The Python functions that wait for this call know both. */
#include "mxnet/caller.h"

/* These are NULL in a process without Python. */
#define PYTHON __attribute__((weak, visibility("default")))
PYTHON int PyGILState_Ensure(void);
PYTHON void PyGILState_Release(int state);
PYTHON void *PyDict_New(void);
PYTHON void *PyDict_GetItemString(void *dict, const char *key);
PYTHON void *PyRun_StringFlags(const char *code, int start, void *globals, void *locals,
                               void *flags);
PYTHON const char *PyUnicode_AsUTF8(void *text);
PYTHON void PyErr_Clear(void);
PYTHON void Py_DecRef(void *object);

enum { PY_FILE_INPUT = 257 };

static const char question[] =
    "import json, sys\n"
    "def describe(call):\n"
    "    given, symbol, above = call.f_locals, call.f_locals['self'], call.f_back\n"
    "    arrays = [*zip(symbol.list_arguments(), given['args_']),\n"
    "              *zip(symbol.list_auxiliary_states(), given['aux_'])]\n"
    "    caller = {'stypes': {name: a.stype for name, a in arrays if a is not None}}\n"
    "    if above and above.f_globals.get('__name__') == 'mxnet.gluon.block':\n"
    "        caller['gluon_data'] = list(above.f_locals['data_names'])\n"
    "    return json.dumps(caller)\n"
    "answer = describe(sys._getframe(1))\n";

sg_status sgl_describe_caller(sg_lua *lua, sg_error *err) {
    if (!PyGILState_Ensure) return SG_OK;
    int lock = PyGILState_Ensure();
    void *globals = PyDict_New();
    if (globals) Py_DecRef(PyRun_StringFlags(question, PY_FILE_INPUT, globals, globals, NULL));
    PyErr_Clear(); /* The caller is some other function. */
    void *answer = globals ? PyDict_GetItemString(globals, "answer") : NULL;
    const char *json = answer ? PyUnicode_AsUTF8(answer) : NULL;
    sg_status status = json ? sg_lua_set_option(lua, "python caller", json, err) : SG_OK;
    Py_DecRef(globals);
    PyGILState_Release(lock);
    return status;
}
