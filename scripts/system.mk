# Where the libraries are, and how this system links. docs/install.md describes the variables.
# pkg-config is asked only when a recipe runs, as `make deps` may have to install it first.

PKG_CONFIG ?= pkg-config
LUA_PACKAGE ?= lua5.4

# $(call archive,PACKAGE,NAME) is the static library NAME, in the package's folder.
archive = $(shell $(PKG_CONFIG) --variable=libdir $(1))/lib$(2).a
LUA_ARCHIVE = $(call archive,$(LUA_PACKAGE),$(patsubst -l%,%,$(filter -llua%,$(shell $(PKG_CONFIG) --libs $(LUA_PACKAGE)))))

LUA_CFLAGS ?= $(shell $(PKG_CONFIG) --cflags $(LUA_PACKAGE))
# Linked in, as in lua5.4 itself, Lua starts sooner and runs faster. -rdynamic lets C modules find it.
LUA_LIBS ?= -rdynamic $(LUA_ARCHIVE) -ldl
LUA_SHARED_LIBS ?= $(shell $(PKG_CONFIG) --libs $(LUA_PACKAGE)-cjson)

# yajl's own flags name the folder yajl, but its headers include each other from the one above.
INCLUDE_DIR = $(shell $(PKG_CONFIG) --variable=prefix yajl)/include
YAJL_CFLAGS ?= -idirafter $(INCLUDE_DIR)
ifndef YAJL_LIBS
YAJL_LIBS = $(shell $(PKG_CONFIG) --libs yajl)
# The command starts sooner with yajl linked in too, though not every system has its archive.
# The folder stays among the flags, since nanopb is found there.
$(BUILD)/sgengine: YAJL_LIBS = $(shell $(PKG_CONFIG) --libs-only-L yajl) $(or $(wildcard $(call archive,yajl,yajl_s)),-lyajl)
endif

# nanopb has no file for pkg-config, so it is taken to be beside yajl. Later versions have a folder of their own.
NANOPB_CFLAGS ?= -idirafter $(INCLUDE_DIR)/nanopb
NANOPB_LIBS ?= -lprotobuf-nanopb

# $(call list_exports,PATTERNS) prints the file for $(call shared_options,NAME,FILE).
SYSTEM ?= $(shell uname -s)
ifeq ($(SYSTEM),Darwin)
SHARED := dylib
list_exports = printf '_%s\n' $(1:%='%')
shared_options = -Wl,-undefined,dynamic_lookup,-install_name,@rpath/$(1),-exported_symbols_list,$(2)
else
SHARED := so
list_exports = echo '{ global: $(1:%=%;) local: *; };'
shared_options = -Wl,-Bsymbolic,-soname,$(1),--version-script,$(2)
endif
