rockspec_format = "3.0"
package = "sgengine"
version = "scm-1"
-- `luarocks make` builds the checkout that it is run in. To install from a repository, put its URL here.
source = { url = "git+file://." }
description = { summary = "Cuts a neural network into subgraphs, as a Lua strategy directs" }
supported_platforms = { "linux" }
dependencies = { "lua >= 5.4, < 5.5", "lua-cjson", "argparse >= 0.7" }
-- nanopb is recognized by its library, because the folder of its headers differs between systems.
external_dependencies = { YAJL = { header = "yajl/yajl_parse.h" }, NANOPB = { library = "protobuf-nanopb" } }
build = {
  type = "make",
  build_pass = false,
  install_target = "install-lua",
  variables = {
    BUILD = "build/rock",
    CFLAGS = "$(CFLAGS)",
    LUA = "$(LUA)",
    LUA_CFLAGS = "-I$(LUA_INCDIR)",
    BINDIR = "$(BINDIR)",
    LUA_MODULE_DIR = "$(LUADIR)",
    C_MODULE_DIR = "$(LIBDIR)",
  },
}
