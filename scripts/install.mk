# `make install` and `make uninstall`. docs/install.md describes them.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LUA_MODULE_DIR ?= $(PREFIX)/share/lua/5.4
C_MODULE_DIR ?= $(PREFIX)/lib/lua/5.4
VERSION = $(shell sed -n 's/^\#define SG_VERSION "\(.*\)"/\1/p' engine/sgengine.h)

# Each is a source and its place under PREFIX.
OTHER_FILES := $(foreach file,$(LIBRARIES),$(file):lib/$(notdir $(file))) \
	engine/sgengine.h:include/sgengine.h engine/sgengine_lua.h:include/sgengine_lua.h \
	$(BUILD)/generated/manual.man:share/man/man1/sgengine.1 \
	$(BUILD)/generated/manual.bash:share/bash-completion/completions/sgengine \
	$(BUILD)/generated/manual.zsh:share/zsh/site-functions/_sgengine \
	$(BUILD)/generated/manual.fish:share/fish/vendor_completions.d/sgengine.fish
PKG_CONFIG_DIR = $(DESTDIR)$(PREFIX)/lib/pkgconfig
PKG_CONFIG_NAMES := sgengine sgengine-lua sgengine-shared sgengine-lua-shared
DOC_DIR = $(PREFIX)/share/doc/sgengine

# $(call pkg_config,NAME,LIBRARIES)
pkg_config = printf '%s\n' 'prefix=$(PREFIX)' 'Name: $(1)' 'Description: Graph partitioning engine' \
	'Version: $(VERSION)' 'Cflags: -I$${prefix}/include' 'Libs: -L$${prefix}/lib $(2)' > "$(PKG_CONFIG_DIR)/$(1).pc" && \
	chmod 644 "$(PKG_CONFIG_DIR)/$(1).pc"

# $(call put,MODE,FILE,PLACE) makes the folder too, which only GNU's install can do in one step.
put = place="$(DESTDIR)$(3)" && (umask 022 && mkdir -p "$${place%/*}") && install -m $(1) $(2) "$$place"

.PHONY: install install-lua uninstall

$(BUILD)/generated/manual.%: scripts/generate/manual.lua scripts/sgengine/command/usage.lua $(MODULE)
	$(LUA_ENV) $(LUA) $< $* > $@

# What a rock holds, and a wheel too.
install-lua: $(COMMAND) $(MODULE)
	$(call put,755,$(COMMAND),$(BINDIR)/sgengine)
	$(call put,755,$(MODULE),$(C_MODULE_DIR)/sgengine/core.so)
	for file in $(LIBRARY:scripts/%=%) types/core.lua types/objects.lua; do \
		$(call put,644,scripts/$$file,$(LUA_MODULE_DIR)/sgengine/$${file#sgengine/}) || exit; \
	done

install: install-lua $(foreach pair,$(OTHER_FILES),$(firstword $(subst :, ,$(pair))))
	for pair in $(OTHER_FILES); do \
		$(call put,644,$${pair%:*},$(PREFIX)/$${pair#*:}) || exit; \
	done
	umask 022 && mkdir -p "$(PKG_CONFIG_DIR)"
	$(call pkg_config,sgengine,-lsgengine $(ENGINE_LIBS))
	$(call pkg_config,sgengine-lua,-lsgengine_lua -lsgengine $(HOST_LIBS))
	$(call pkg_config,sgengine-shared,-lsgengine_shared)
	$(call pkg_config,sgengine-lua-shared,-lsgengine_lua_shared -lsgengine_shared)
	for file in README.md docs/* scripts/examples/*; do $(call put,644,$$file,$(DOC_DIR)/$$file) || exit; done

uninstall:
	rm -f "$(DESTDIR)$(BINDIR)/sgengine" $(PKG_CONFIG_NAMES:%="$(PKG_CONFIG_DIR)/%.pc")
	rm -rf "$(DESTDIR)$(C_MODULE_DIR)/sgengine" "$(DESTDIR)$(LUA_MODULE_DIR)/sgengine" "$(DESTDIR)$(DOC_DIR)"
	for pair in $(OTHER_FILES); do rm -f "$(DESTDIR)$(PREFIX)/$${pair#*:}"; done
