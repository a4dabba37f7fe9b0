# The libraries for C programs and for MXNet. docs/c.md describes them.

LUA_SHARED_LIBS ?= -llua5.4 -l:liblua5.4-cjson.so.0
HOST_OBJECTS := $(call objects,$(call files,bindings/host,c)) $(BUILD)/generated/modules.o
LUA_OBJECTS := $(HOST_OBJECTS) $(call objects,$(BINDING_SOURCES))

LUA_LIBRARY := $(BUILD)/lib/libsgengine_lua.a
SHARED_LIBRARY := $(BUILD)/lib/libsgengine_shared.so
LUA_SHARED_LIBRARY := $(BUILD)/lib/libsgengine_lua_shared.so
MXNET_LIBRARY := $(BUILD)/lib/libsgengine_mxnet.so
LIBRARIES := $(C_LIBRARY) $(LUA_LIBRARY) $(SHARED_LIBRARY) $(LUA_SHARED_LIBRARY) $(MXNET_LIBRARY)

# Lua's modules refer to lua-cjson only weakly, which alone would not keep it.
HOST_LIBS = -Wl,--no-as-needed $(LUA_SHARED_LIBS) $(ENGINE_LIBS)

# $(call link_shared,PATTERNS,LIBRARIES) exports only the symbols that match.
define link_shared
	@mkdir -p $(@D)
	echo '{ global: $(1); local: *; };' > $@.exports
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-Bsymbolic,-soname,$(@F),--version-script,$@.exports $^ $(2) -o $@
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

# In the wheel, the libraries that it needs lie beside it. Unlike a RUNPATH, an RPATH serves theirs too.
BESIDE_ITSELF := -Wl,--disable-new-dtags,-rpath,'$$ORIGIN'
$(MXNET_LIBRARY): $(call objects,$(call files,bindings/mxnet,c)) $(LUA_OBJECTS) $(ENGINE_OBJECTS)
	$(call link_shared,initialize; _op*; _part*; _pass*; _msg*,$(HOST_LIBS) -ldl $(BESIDE_ITSELF))

$(BUILD)/partition-example: $(call objects,scripts/examples/partition.c) $(C_LIBRARY)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(ENGINE_LIBS) -o $@

$(BUILD)/run-strategy-example: $(call objects,scripts/examples/run_strategy.c) $(LUA_LIBRARY) $(C_LIBRARY)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(HOST_LIBS) -o $@

# The wheel's files: a command that needs no library but C's own, and MXNet's library with those that it needs.
$(BUILD)/standalone/sgengine: $(COMMAND_OBJECTS) $(CORE_OBJECTS) $(MXNET_LIBRARY)
	rm -rf $(@D) && mkdir -p $(@D)/lib
	strip -o $(@D)/lib/$(notdir $(MXNET_LIBRARY)) $(MXNET_LIBRARY)
	cp $$(ldd $(MXNET_LIBRARY) | awk '/lua|yajl|nanopb/ { print $$3 }') $(@D)/lib
	$(CC) $(CFLAGS) $(LDFLAGS) -s $(filter %.o,$^) -Wl,-u,luaopen_cjson -l:liblua5.4-cjson.a $(LUA_LIBS) \
		-l:libyajl_s.a -l:libprotobuf-nanopb.a -lm -o $@
