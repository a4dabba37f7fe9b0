# The libraries for C programs and for MXNet. docs/c.md describes them.

HOST_OBJECTS := $(call objects,$(call files,bindings/host,c)) $(BUILD)/generated/modules.o
LUA_OBJECTS := $(HOST_OBJECTS) $(call objects,$(BINDING_SOURCES))

LUA_LIBRARY := $(BUILD)/lib/libsgengine_lua.a
SHARED_LIBRARY := $(BUILD)/lib/libsgengine_shared.$(SHARED)
LUA_SHARED_LIBRARY := $(BUILD)/lib/libsgengine_lua_shared.$(SHARED)
MXNET_LIBRARY := $(BUILD)/lib/libsgengine_mxnet.$(SHARED)
LIBRARIES := $(C_LIBRARY) $(LUA_LIBRARY) $(SHARED_LIBRARY) $(LUA_SHARED_LIBRARY) $(MXNET_LIBRARY)

HOST_LIBS = $(LUA_SHARED_LIBS) $(ENGINE_LIBS)

# $(call link_shared,PATTERNS,LIBRARIES) exports only the symbols that match.
define link_shared
	@mkdir -p $(@D)
	$(call list_exports,$(1)) > $@.exports
	$(CC) $(CFLAGS) $(LDFLAGS) -shared $(call shared_options,$(@F),$@.exports) $^ $(2) -o $@
	rm $@.exports
endef

all: $(LIBRARIES) $(BUILD)/partition-example $(BUILD)/run-strategy-example

# It takes Lua's functions from the program that loads it.
$(MODULE): $(CORE_OBJECTS)
	$(call link_shared,luaopen_*,$(ENGINE_LIBS))

$(C_LIBRARY): $(ENGINE_OBJECTS)
$(LUA_LIBRARY): $(LUA_OBJECTS)

# Several objects have one name, so an archive cannot be updated in place.
$(C_LIBRARY) $(LUA_LIBRARY):
	@mkdir -p $(@D)
	rm -f $@ && $(AR) qcs $@ $^

$(SHARED_LIBRARY): $(ENGINE_OBJECTS)
	$(call link_shared,sg_*,$(ENGINE_LIBS))

$(LUA_SHARED_LIBRARY): $(LUA_OBJECTS) $(ENGINE_OBJECTS)
	$(call link_shared,sg_lua_*,$(HOST_LIBS))

$(MXNET_LIBRARY): $(call objects,$(call files,bindings/mxnet,c)) $(LUA_OBJECTS) $(ENGINE_OBJECTS)
	$(call link_shared,initialize _op* _part* _pass* _msg*,$(HOST_LIBS) -ldl)

$(BUILD)/partition-example: $(call objects,scripts/examples/partition.c) $(C_LIBRARY)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(ENGINE_LIBS) -o $@

$(BUILD)/run-strategy-example: $(call objects,scripts/examples/run_strategy.c) $(LUA_LIBRARY) $(C_LIBRARY)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(HOST_LIBS) -o $@
