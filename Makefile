# `make` builds the command, the Lua module and the libraries. README.md lists the other targets.

BUILD ?= build
LUA ?= lua5.4
CFLAGS ?= -O2 -g
PYTHON ?= python3

include scripts/system.mk

PACKAGES := gcc libc6-dev pkg-config lua5.4 liblua5.4-dev lua-cjson lua-argparse libyajl-dev libnanopb-dev \
	lua-cjson-dev lua-busted graphviz bsdutils
# Where a processor can fuse a product with a sum, a compiler would otherwise round in another way.
C_OPTIONS = -std=c11 -D_DEFAULT_SOURCE -ffp-contract=off -Wall -Wextra -Wshadow -Iengine -Ibindings \
	$(LUA_CFLAGS) $(YAJL_CFLAGS) $(NANOPB_CFLAGS)
COMPILE = $(CC) $(C_OPTIONS) -fPIC -fvisibility=hidden -MMD -MP $(CPPFLAGS) $(CFLAGS) -c $< -o $@

COMMAND := $(BUILD)/sgengine
MODULE := $(BUILD)/lib/sgengine/core.so
C_LIBRARY := $(BUILD)/lib/libsgengine.a
ENGINE_LIBS = $(YAJL_LIBS) $(NANOPB_LIBS) -lm

# $(call files,FOLDERS,ENDING) lists those at any depth.
files = $(sort $(shell find $(1) -name '*.$(2)'))
COMMAND_SOURCES := $(call files,bindings/command,c) bindings/host/embedded.c
BINDING_SOURCES := $(filter-out $(call files,bindings/command bindings/host bindings/mxnet bindings/python,c),$(call files,bindings,c))
ENGINE_SOURCES := $(call files,engine,c)
SOURCES := $(call files,engine bindings scripts/examples tests,c)
FORMATS := $(patsubst engine/formats/%/operators.json,%,$(sort $(wildcard engine/formats/*/operators.json)))
CATALOGS := $(FORMATS:%=$(BUILD)/generated/%_catalog.c)
objects = $(patsubst %.c,$(BUILD)/objects/%.o,$(1))
ENGINE_OBJECTS := $(call objects,$(ENGINE_SOURCES)) $(CATALOGS:.c=.o)
CORE_OBJECTS := $(ENGINE_OBJECTS) $(call objects,$(BINDING_SOURCES))
COMMAND_OBJECTS := $(call objects,$(COMMAND_SOURCES)) $(BUILD)/generated/modules.o
LIBRARY := $(call files,scripts/sgengine scripts/strategies,lua)
LIBRARY_MODULES := $(subst /,.,$(patsubst %/init,%,$(LIBRARY:scripts/%.lua=%)))

# The closing ";;" stands for Lua's own folders.
LUA_ENV := LUA_PATH_5_4='scripts/?.lua;scripts/?/init.lua;;' LUA_CPATH_5_4='$(BUILD)/lib/?.so;;'

.PHONY: all deps demo clean
.DELETE_ON_ERROR:
.SECONDARY: $(CATALOGS)

all: $(COMMAND) $(MODULE)

# $(call install,PACKAGES) installs those that are missing.
define install
	@missing=$$(for package in $(1); do \
		dpkg-query -W -f '$${Status}' $$package 2>/dev/null | grep -q 'ok installed' || echo $$package; \
	done); \
	if [ -n "$$missing" ]; then \
		sudo=$$([ "$$(id -u)" = 0 ] || echo sudo); \
		$$sudo apt-get update && \
		$$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $$missing; \
	fi
endef

deps:
	$(call install,$(PACKAGES))

# Even with -j, `make deps demo` must install before it builds.
AFTER_DEPS := $(filter deps,$(MAKECMDGOALS))

$(COMMAND): $(COMMAND_OBJECTS) $(CORE_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LUA_LIBS) $(ENGINE_LIBS) -o $@

$(BUILD)/objects/%.o: %.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(COMPILE)

$(BUILD)/generated/%.o: $(BUILD)/generated/%.c
	$(COMPILE)

$(BUILD)/generated/%_catalog.c: engine/formats/%/operators.json $(call files,scripts/generate,lua) \
		scripts/sgengine/formats/%/meanings.lua | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(LUA_ENV) $(LUA) scripts/generate/$*/catalog.lua $(filter %.json,$^) > $@

$(BUILD)/generated/onnx_catalog.c: engine/formats/onnx/runtime_operators.json

$(BUILD)/generated/modules.c: $(LIBRARY) scripts/generate/embed.lua | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(LUA_ENV) $(LUA) scripts/generate/embed.lua argparse $(LIBRARY_MODULES) > $@

demo: all
	$(COMMAND) run scripts/examples/operators.lua scripts/examples/resnet18-symbol.json \
		-o $(BUILD)/resnet18-partitioned-symbol.json

clean:
	rm -rf $(BUILD)

include scripts/libraries.mk scripts/install.mk tests/checks.mk
-include $(patsubst %.o,%.d,$(call objects,$(SOURCES)) $(wildcard $(BUILD)/generated/*.o))
