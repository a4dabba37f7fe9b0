# The files of the wheel, which bindings/python/build_hook.py builds with `make -f scripts/wheel.mk`.
# They are linked with Debian's static libraries, so that they need no library but C's own.

CFLAGS := -O2 -g0
LDFLAGS := -s
CPPFLAGS := -DSGL_OPEN_CJSON=luaopen_cjson
DESTDIR = $(BUILD)/files
PREFIX :=

LUA_ARCHIVES = $(call archive,$(LUA_PACKAGE),$(LUA_PACKAGE)-cjson) $(LUA_ARCHIVE)
LUA_LIBS = -rdynamic $(LUA_ARCHIVES) -ldl
LUA_SHARED_LIBS = -Wl,--wrap=stdin,--wrap=stdout,--wrap=stderr $(LUA_ARCHIVES)
YAJL_LIBS = $(call archive,yajl,yajl_s)
NANOPB_LIBS = $(call archive,yajl,protobuf-nanopb)

include Makefile

# A cross compiler does not search the folder in which Debian keeps one of Lua's headers.
LUA_CFLAGS += -idirafter $(INCLUDE_DIR)/$(shell $(PKG_CONFIG) --variable=deb_host_multiarch $(LUA_PACKAGE))

$(MXNET_LIBRARY): $(call objects,bindings/python/streams.c)

.DEFAULT_GOAL := wheel-files
.PHONY: wheel-files
wheel-files: install-lua $(MXNET_LIBRARY)
