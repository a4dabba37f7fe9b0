# `make` builds the command and the Lua module. README.md lists the other targets.

BUILD ?= build
LUA ?= lua5.4
LUA_CFLAGS ?= -I/usr/include/lua5.4
LUA_LIBS ?= -llua5.4
CFLAGS ?= -O2 -g
PYTHON ?= python3

PACKAGES := gcc libc6-dev lua5.4 liblua5.4-dev lua-cjson lua-argparse libyajl-dev lua-busted
C_OPTIONS := -std=c11 -D_DEFAULT_SOURCE -Wall -Wextra -Wshadow -Iengine -Ibindings $(LUA_CFLAGS)
COMPILE = $(CC) $(C_OPTIONS) -fPIC -fvisibility=hidden -MMD -MP $(CPPFLAGS) $(CFLAGS) -c $< -o $@

COMMAND := $(BUILD)/sgengine
MODULE := $(BUILD)/lib/sgengine/core.so
SOURCES := $(wildcard engine/*/*.c engine/*/*/*.c bindings/*.c)
CORE_OBJECTS := $(patsubst %.c,$(BUILD)/objects/%.o,$(filter-out bindings/main.c,$(SOURCES))) \
	$(BUILD)/generated/mxnet_catalog.o
COMMAND_OBJECTS := $(BUILD)/objects/bindings/main.o $(BUILD)/generated/modules.o
LIBRARY := $(wildcard scripts/sgengine/*.lua scripts/sgengine/*/*.lua)
LIBRARY_MODULES := $(subst /,.,$(patsubst %/init,%,$(LIBRARY:scripts/%.lua=%)))

# The closing ";;" stands for Lua's own folders.
LUA_ENV := LUA_PATH_5_4='scripts/?.lua;scripts/?/init.lua;;' LUA_CPATH_5_4='$(BUILD)/lib/?.so;;'

.PHONY: all deps demo test clean
.DELETE_ON_ERROR:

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
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LUA_LIBS) -lyajl -o $@

# It takes Lua's functions from the program that loads it.
$(MODULE): $(CORE_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared $^ -lyajl -o $@

$(BUILD)/objects/%.o: %.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(COMPILE)

$(BUILD)/generated/%.o: $(BUILD)/generated/%.c
	$(COMPILE)

$(BUILD)/generated/mxnet_catalog.c: engine/registry/mxnet-operators.json \
		$(wildcard scripts/generate/mxnet_*.lua) scripts/generate/operators.lua | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(LUA_ENV) $(LUA) scripts/generate/operators.lua $< > $@

$(BUILD)/generated/modules.c: $(LIBRARY) scripts/generate/embed.lua | $(AFTER_DEPS)
	@mkdir -p $(@D)
	$(LUA_ENV) $(LUA) scripts/generate/embed.lua argparse $(LIBRARY_MODULES) > $@

demo: all
	$(COMMAND) run scripts/examples/operators.lua scripts/examples/resnet18-symbol.json \
		-o $(BUILD)/resnet18-partitioned-symbol.json

# busted's own script may start another version of Lua.
test: all
	$(LUA_ENV) SGENGINE=$(abspath $(COMMAND)) $(TEST_ENV) $(LUA) "$$(command -v busted)" $(BUSTED_FLAGS)

clean:
	rm -rf $(BUILD)

include tests/checks.mk
-include $(CORE_OBJECTS:.o=.d) $(COMMAND_OBJECTS:.o=.d)
